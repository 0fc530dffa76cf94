#include "policy/state/duplicates.hpp"

#include <algorithm>

namespace picket {

std::optional<Event> Duplicates::note(const Applicant& applicant, OperationId operation, Time now) {
  const Intent& intent = applicant.intent;
  if (!intent.key || intent.is_key_transient) {
    return std::nullopt;
  }
  entries_.resize(sets * ways);
  const std::uint64_t request = std::hash<Digest>{}(intent.identity.fingerprint) ^ intent.sender;
  const auto set = std::span(entries_).subspan(request % sets * ways, ways);
  auto place = std::ranges::find(set, request, &Entry::request);
  if (place == set.end()) {
    place = std::ranges::min_element(set, {}, &Entry::at);
  }
  const Entry earlier = std::exchange(*place, {request, intent.key_hash.brief(), operation, now});
  if (earlier.request != request || earlier.key == place->key || now - earlier.at > window) {
    return std::nullopt;
  }
  return Event{
      .kind = EventKind::possible_duplicate,
      .fence = intent.fence() != nullptr ? intent.fence()->text : "",
      .token = intent.token,
      .operation = operation,
      .actor = applicant.caller.name,
      .detail = "the same request as " + to_string(earlier.operation) + ", under a new key"};
}

}  // namespace picket
