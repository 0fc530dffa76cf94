#include "policy/state/late_probes.hpp"

#include "policy/base/text.hpp"
#include "policy/state/probing.hpp"
#include "policy/state/recall.hpp"
#include "policy/state/restore.hpp"

namespace picket {
namespace {

bool awaits_clearance(const Operation& operation) {
  return operation.probe && operation.probe->spoiled.empty() && operation.probe->next_at == never;
}

bool may_be_armed(const Operation& operation) {
  return !operation.probe && !operation.predates_loss && !operation.is_observed &&
         !operation.completed_at && operation.state() != State::not_applied;
}

Refusal has_changed_meanwhile() { return {Code::conflict, "the operation has changed meanwhile"}; }

}  // namespace

std::optional<LateProbe> late_probe_for(const Operation& operation, const Routes& routes) {
  if (awaits_clearance(operation)) {
    return LateProbe{operation.id, known(operation.probe).plan};
  }
  Recalled recalled = may_be_armed(operation) ? recall_probe(operation, routes) : Recalled{};
  if (!recalled.plan || !recalled.flaw.empty()) {
    return std::nullopt;
  }
  return LateProbe{operation.id, std::move(*recalled.plan), std::string(recalled.route->name()),
                   recalled.route->mark()};
}

Ruling<Done> arm_late(const Operation& operation, const LateProbe& late) {
  if (!may_be_armed(operation) || late.route.empty()) {
    return {has_changed_meanwhile()};
  }
  Operation armed = operation;
  armed.probe = Probe{.plan = late.plan, .next_at = never};
  armed.probe_route = late.route == armed.route ? "" : late.route;
  armed.route_mark = late.route_mark;
  return {Done{}, {.operations = {std::move(armed)}}};
}

Ruling<Done> clear_late(const Operation& operation, const Clearance& clearance, Time now) {
  if (!awaits_clearance(operation) || known(operation.probe).plan.url_hash != clearance.url_hash) {
    return {has_changed_meanwhile()};
  }
  Operation cleared = operation;
  Probe& probe = known(cleared.probe);
  probe.next_at = now;
  probe.spoiled = clearance.rival == OperationId::none ? "" : superseded_by(clearance.rival);
  return {Done{}, {.operations = {std::move(cleared)}}};
}

void Rivals::watch(const Operation& operation, const ProbePlan& plan) {
  const auto open = std::ranges::find_if(operation.attempts, &Attempt::is_open);
  const Time at = open != operation.attempts.end() ? open->id.started_at : operation.created_at;
  const Digest& fingerprint = operation.key ? operation.identity.fingerprint : plan.url_hash;
  watched_.push_back({{at, operation.id}, plan.url_hash, fingerprint});
  earliest_ = std::min(earliest_, at);
  latest_.try_emplace(plan.url_hash);
  latest_.try_emplace(fingerprint);
}

Digest Rivals::name_of(const Operation& other) const {
  if (other.probe) {
    return other.probe->plan.url_hash;
  }
  const Recalled recalled = recall_probe(other, routes_);
  return recalled.plan ? recalled.plan->url_hash : other.identity.fingerprint;
}

bool Rivals::is_concerned_by(const Operation& other) const {
  return other.attempts.back().id.started_at >= earliest_ && latest_.contains(name_of(other));
}

void Rivals::note(const Operation& other) {
  if (const auto found = latest_.find(name_of(other)); found != latest_.end()) {
    auto& [last, before] = found->second;
    before = std::max(before, Admitted{other.attempts.back().id.started_at, other.id});
    if (before > last) {
      std::swap(before, last);
    }
  }
}

std::vector<Clearance> Rivals::take_clearances() {
  std::vector<Clearance> clearances;
  for (const Watched& each : std::exchange(watched_, {})) {
    Clearance& clearance = clearances.emplace_back(Clearance{each.at.second, each.url_hash});
    for (const Digest& name : {each.fingerprint, each.url_hash}) {
      for (const Admitted& other : latest_.at(name)) {
        if (other > each.at && other.second != clearance.operation) {
          clearance.rival = other.second;
        }
      }
    }
  }
  latest_.clear();
  earliest_ = never;
  return clearances;
}

std::string why_unprobed(const Operation& operation, const Routes& routes) {
  constexpr std::string_view too_new = "it has only just got its probe; ask again";
  if (!operation.probe) {
    const std::string flaw = recall_probe(operation, routes).flaw;
    return flaw.empty() ? std::string(operation.predates_loss ? may_lack_later_write : too_new)
                        : flaw;
  }
  if (const std::string& spoiled = operation.probe->spoiled; !spoiled.empty()) {
    const auto [first_word, rest] = cut(spoiled, ' ');
    return parse_operation_id(first_word) ? "another write " + std::string(rest) : spoiled;
  }
  if (!can_probe(operation)) {
    return std::string(awaits_clearance(operation) ? too_new
                                                   : "its state before the write is not on record");
  }
  return std::string(route_of(operation, routes) == nullptr ? route_is_gone : "");
}

}  // namespace picket
