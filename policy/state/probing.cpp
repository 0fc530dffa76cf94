#include "policy/state/probing.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "policy/state/resolution.hpp"

namespace picket {
namespace {

using namespace std::chrono_literals;

Time settles_at(const Operation& operation) {
  Time latest{};
  for (const Attempt& attempt : operation.attempts) {
    latest = attempt.is_open() ? std::max(latest, attempt.holds_until()) : latest;
  }
  return latest;
}

}  // namespace

std::optional<Wait> wait_for_lane(const ProbePlan& plan, const Neighbours& neighbours,
                                  OperationId own) {
  const auto other = std::ranges::find_if(neighbours.lane, [own](const Hold& hold) {
    return hold.operation != own && hold.until == never;
  });
  if (plan.applied_if != AppliedIf::changed || other == neighbours.lane.end()) {
    return std::nullopt;
  }
  return Wait{.topic = topic_of(lane_of(plan)),
              .otherwise = {Code::fence_draining,
                            to_string(other->operation) +
                                ", with the same probe URL, is in flight or unsettled"},
              .line = line_of(topic_of(lane_of(plan)), to_string(own))};
}

std::string superseded_by(OperationId later) {
  return to_string(later) + " was admitted later, with the same probe URL";
}

void spoil_probe(const Operation& operation, std::string why, Changes& changes) {
  if (operation.probe && operation.probe->spoiled.empty()) {
    known(changes.operations.emplace_back(operation).probe).spoiled = std::move(why);
  }
}

void arm_probe(Operation& operation, const ProbePlan& plan, const Neighbours& neighbours,
               Changes& changes) {
  for (const Operation* const watcher : neighbours.watchers) {
    if (watcher->id != operation.id) {
      spoil_probe(*watcher, superseded_by(operation.id), changes);
    }
  }
  if (operation.has_attempt(State::unknown)) {
    return;  // a resend: what counts is still the state before the first attempt
  }
  Probe& probe = operation.probe.emplace(Probe{.plan = plan});
  const auto other = std::ranges::find_if(
      neighbours.lane, [&](const Hold& hold) { return hold.operation != operation.id; });
  if (plan.applied_if == AppliedIf::changed && other != neighbours.lane.end()) {
    probe.spoiled = to_string(other->operation) + " had not settled, and may change the same URL";
  } else if (plan.applied_if == AppliedIf::match && plan.match.empty()) {
    probe.spoiled = "the request lacks a value that the probe would look for";
  }
}

bool needs_before(const Operation& operation) {
  return operation.probe && operation.probe->plan.applied_if == AppliedIf::changed &&
         operation.probe->spoiled.empty() && !operation.has_attempt(State::unknown);
}

Changes note_before(Operation operation, const std::optional<Observation>& observation) {
  if (!needs_before(operation)) {
    return {};
  }
  Probe& probe = known(operation.probe);
  probe.before = observation;
  probe.spoiled = observation ? "" : "the upstream did not show its state before the write";
  return {.operations = {std::move(operation)}};
}

bool can_probe(const Operation& operation) {
  const std::optional<Probe>& probe = operation.probe;
  return probe && probe->spoiled.empty() && probe->next_at != never &&
         operation.state() == State::unknown &&
         (probe->plan.applied_if != AppliedIf::changed || probe->before);
}

Time probe_due_at(const Operation& operation) {
  return can_probe(operation) ? known(operation.probe).next_at : never;
}

std::string probe_group_of(const Operation& operation) {
  return operation.route + ' ' + known(operation.probe).plan.upstream;
}

Operation put_off_probe(Operation operation, Time now) {
  const Duration age = now - operation.attempts.back().ended_at;
  known(operation.probe).next_at = now + std::clamp<Duration>(age, 1s, 15s);
  return operation;
}

Changes begin_probe(Operation operation, Time now) {
  Probe& probe = known(operation.probe);
  ++probe.count;
  const Duration age = now - operation.attempts.back().ended_at;
  probe.next_at = now + std::clamp<Duration>(age, 1s, 1h);
  if (const Time settled = settles_at(operation); settled > now) {
    probe.next_at = std::min(probe.next_at, settled);
  }
  return {.operations = {std::move(operation)}};
}

Changes end_probe(Operation operation, const ProbeResult& result, Time now) {
  if (!can_probe(operation) || operation.attempts.back().id != result.ticket.attempt) {
    return {};
  }
  Probe& probe = known(operation.probe);
  Evidence& evidence = probe.latest.emplace(result.evidence);
  evidence.at = now;
  Resolution resolution{.is_applied = evidence.proof == Proof::applied,
                        .is_by_probe = true,
                        .at = now,
                        .note = fmt::format("GET {}: {}", probe.plan.target, evidence.reason)};
  if (resolution.is_applied) {
    // The attempts stay open: the write may show before all of it is done.
    return conclude(std::move(operation), std::move(resolution), result.reply);
  }
  if (evidence.proof == Proof::nothing && result.trusts_absence &&
      settles_at(operation) <= result.began_at) {
    for (Attempt& attempt : operation.attempts) {
      attempt.state = State::not_applied;
      attempt.ended_at = now;
    }
    return conclude(std::move(operation), std::move(resolution), nullptr);
  }
  return {.operations = {std::move(operation)}};
}

const Route* route_of(const Operation& operation, const Routes& routes) {
  const ProbePlan& plan = known(operation.probe).plan;
  const std::string& name = operation.probe_route.empty() ? operation.route : operation.probe_route;
  const bool is_for_origin = HostPort::of_url(plan.target).has_value();
  return routes.for_target(plan.target).find([&](const Route& route) {
    return route.name() == name && route.serves(operation.method) && route.probe &&
           route.mark() == operation.route_mark && route.upstream.url() == plan.upstream &&
           route.origin.has_value() == is_for_origin;
  });
}

}  // namespace picket
