#include "policy/state/preview.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "policy/base/spelling.hpp"

namespace picket {

Preview::Entry Preview::entry_of(const Operation& operation) {
  const AttemptId& latest = operation.attempts.back().id;
  return {operation.id, latest.started_at, latest.number, operation.state()};
}

void Preview::add(const Operation& operation) {
  ++count_;
  if (entries_.size() < most) {
    entries_.push_back(entry_of(operation));
  }
}

std::string Preview::seal() {
  std::ranges::sort(entries_);
  Hasher hasher;
  hasher.field(std::to_string(count_));
  for (const auto& [id, sent_at, attempt, state] : entries_) {
    hasher.field(fmt::format("{} {} {} {}", number(id), sent_at.time_since_epoch().count(), attempt,
                             spell(state)));
  }
  constexpr std::size_t digits = 16;  // few enough to be copied by hand
  return hasher.finish().hex().substr(0, digits);
}

bool Preview::has(const Operation& operation) const {
  return std::ranges::binary_search(entries_, entry_of(operation));
}

}  // namespace picket
