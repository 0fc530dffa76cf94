#include "policy/state/retries.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <ranges>

#include "policy/base/spelling.hpp"
#include "policy/state/retention.hpp"

namespace picket {
namespace {

/// They are in the operation's own record, which must stay small.
constexpr std::size_t most_detours = 32;
constexpr std::size_t most_detour_bytes = 256 * kib;

const Identity& identity_for(const Operation& operation, const Intent& intent) {
  return operation.version == Version::first && intent.first_identity ? *intent.first_identity
                                                                      : intent.identity;
}

std::string difference(const Applicant& applicant, const Operation& holder) {
  if (applicant.method != holder.method || applicant.path != holder.path) {
    return fmt::format("{} {}", printable(holder.method), quote(holder.path));
  }
  if (holder.version == Version::first) {
    return "a request with another query, header or body";
  }
  if (applicant.intent.hints.query != holder.hints.query) {
    return "a request with another query";
  }
  return applicant.intent.hints.headers != holder.hints.headers
             ? "a request with another Host, or other headers that choose an account, an action or "
               "a part"
             : "a request with another body, Content-Type or Destination";
}

}  // namespace

const Operation* earlier_of(const Operation* own, const Operation* first) {
  return own == nullptr && first != nullptr && first->version == Version::first ? first : own;
}

bool binds_key(const Operation& operation, Time now) {
  return holds_key(operation, now) || (operation.has_rounds() && now < expires_at(operation));
}

const Detour* detour_of(const Operation& operation, const Intent& intent, Time now) {
  const bool is_own = operation.identity.fingerprint == intent.identity.fingerprint;
  const auto found = std::ranges::find_if(operation.detours, [&](const Detour& detour) {
    return detour.identity.fingerprint == intent.identity.fingerprint &&
           (detour.sequel == Sequel::redirect
                ? !is_own
                : detour.round == intent.round && now < after(detour.at, operation.keep_response));
  });
  return found != operation.detours.end() ? &*found : nullptr;
}

const Alias* alias_of(const Operation& operation, const Intent& intent) {
  if (!operation.step) {
    return nullptr;
  }
  const auto found = std::ranges::find(operation.step->aliases, intent.key_hash, &Alias::key_hash);
  return found != operation.step->aliases.end() ? &*found : nullptr;
}

std::optional<Refusal> check_is_retry(const Applicant& applicant, const Operation& holder,
                                      bool has_live_claim, Time now) {
  const Detour* const detour = detour_of(holder, applicant.intent, now);
  const Alias* const alias = alias_of(holder, applicant.intent);
  const Identity& known = detour != nullptr  ? detour->identity
                          : alias != nullptr ? alias->identity
                                             : holder.identity;
  const Identity& own = identity_for(holder, applicant.intent);
  const bool may_have_replay = applicant.route.replay_to == ReplayTo::anyone || has_live_claim ||
                               same_secret(known.credential, own.credential);
  if (known.fingerprint != own.fingerprint && !may_have_replay) {
    return Refusal(Code::key_reused, "this key belongs to another request");
  }
  if (known.fingerprint != own.fingerprint) {
    return Refusal(Code::key_reused, "this key belongs to " + difference(applicant, holder))
        .about(holder.id)
        .with("state", spell(holder.state()));
  }
  if (may_have_replay) {
    return std::nullopt;
  }
  return Refusal(Code::key_other_credential, "this key was first sent with another credential")
      .with("state", spell(holder.state()));
}

void note_sequel(Operation& operation, const Report& report, Time now) {
  const bool has_ended = report.state == State::completed ||
                         (report.state == State::not_applied && report.sequel == Sequel::none);
  std::vector<Detour>& detours = operation.detours;
  std::erase_if(detours, [&](const Detour& detour) {
    return detour.sequel == Sequel::redirect
               ? report.sequel == Sequel::redirect &&
                     detour.identity.fingerprint == operation.identity.fingerprint
               : has_ended || (report.state == State::not_applied && detour.round == report.round);
  });
  if (!operation.key || operation.completed_at ||
      (report.sequel != Sequel::redirect && report.sequel != Sequel::next_round)) {
    return;
  }
  if (detours.size() == most_detours) {
    detours.erase(detours.begin());
  }
  detours.push_back({report.sequel, operation.identity, report.round, now,
                     report.response ? std::optional(*report.response) : std::nullopt});
  std::size_t bytes = 0;
  for (Detour& detour : std::views::reverse(detours)) {
    std::optional<Response>& response = detour.response;
    const std::size_t size = response ? response->head.headers.bytes() + response->body.size() : 0;
    if (bytes + size > most_detour_bytes) {
      response.reset();
    } else {
      bytes += size;
    }
  }
}

}  // namespace picket
