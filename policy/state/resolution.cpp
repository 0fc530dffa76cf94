#include "policy/state/resolution.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "policy/base/sort_unique.hpp"
#include "policy/base/spelling.hpp"
#include "policy/state/outcome.hpp"

namespace picket {
namespace {

void complete(Operation& operation, Response response, Time now, Changes& changes) {
  response.head = recorded_head(std::move(response.head));
  response.head.headers.set("Picket-Reconciled", "true");
  operation.completed_at = now;
  operation.status = response.head.status;
  keep_answer(operation,
              operation.key ? std::make_shared<const Response>(std::move(response)) : nullptr,
              changes);
}

}  // namespace

Response plain_response(OperationId id) {
  const Json json = {{"operation", to_string(id)}, {"state", "completed"}};
  return make_response(200, "application/json", dump(json) + '\n');
}

bool may_see(const Caller& caller, const Operation& operation) {
  const auto is_within = [&](const FenceName& fence) { return caller.may_see(fence.text); };
  return caller.prefix.empty() ||
         std::ranges::all_of(operation.attempts, [&](const Attempt& attempt) {
           return !attempt.fences.empty() && std::ranges::all_of(attempt.fences, is_within);
         });
}

std::optional<Refusal> check_visible(const Caller& caller, OperationId id,
                                     const Operation* operation) {
  if (operation == nullptr || operation->read) {
    return Refusal(Code::not_found,
                   fmt::format("there is no operation {}, or it has expired", to_string(id)));
  }
  if (!may_see(caller, *operation)) {
    return Refusal(Code::forbidden, "the operation is not behind one of this secret's fences");
  }
  return std::nullopt;
}

Ruling<Done> resolve_operation(const Verdict& verdict, const Operation& operation,
                               const Operation* latest, Time now) {
  if (const State state = operation.state();
      state == State::in_flight || verdict.if_state.value_or(state) != state) {
    return {Refusal(Code::conflict, fmt::format("the operation is {}", spell(state)))
                .about(operation.id)};
  }
  if (const std::int64_t number = operation.attempts.back().id.number;
      verdict.if_attempt.value_or(number) != number) {
    return {Refusal(Code::conflict, fmt::format("its latest attempt is number {}", number))
                .about(operation.id)};
  }
  if (verdict.if_among != nullptr && !verdict.if_among->has_unresolved(operation)) {
    return {Refusal(Code::conflict, "the operation is not among those meant").about(operation.id)};
  }
  if (verdict.is_applied && latest != nullptr && latest->id != operation.id) {
    return {Refusal(Code::conflict,
                    fmt::format("its key has since been used by {}", to_string(latest->id)))
                .about(operation.id)};
  }
  Operation closed = operation;
  for (Attempt& attempt : closed.attempts) {
    if (attempt.is_open() || !verdict.is_applied) {
      attempt.state = verdict.is_applied ? State::completed : State::not_applied;
      attempt.ended_at = now;
    }
  }
  return {Done{}, conclude(std::move(closed),
                           {.is_applied = verdict.is_applied,
                            .at = now,
                            .by = verdict.caller.name,
                            .note = verdict.note},
                           verdict.response)};
}

Ruling<Done> abandon_operation(const Decree& decree, const Operation& operation, Time now) {
  if (const State state = operation.state(); state != State::in_flight) {
    return {Refusal(Code::conflict, fmt::format("the operation is {}, not in flight", spell(state)))
                .about(operation.id)};
  }
  Changes changes =
      abandon_attempts(operation, [](NodeId) { return true; }, now, abandoned_by_operator);
  for (Event& event : changes.events) {
    event.actor = decree.caller.name;
    event.detail = "abandoned: " + decree.note;
  }
  return {Done{}, std::move(changes)};
}

bool can_forget(const Operation& operation) {
  const std::optional<Probe>& probe = operation.probe;
  const bool has_observations =
      probe && ((probe->before && !probe->before->excerpt.empty()) ||
                (probe->latest && !probe->latest->observation.excerpt.empty()));
  const bool has_briefs =
      operation.step && !(operation.step->request + operation.step->response).empty();
  const auto has_answer = [](const Detour& detour) { return detour.response.has_value(); };
  const bool has_detours = std::ranges::any_of(operation.detours, has_answer);
  // The request that was redirected is an operation of its own, which has had no effect.
  return operation.completed_at ? operation.has_response || operation.request || has_observations ||
                                      has_briefs || has_detours
                                : operation.state() == State::not_applied && has_detours;
}

Ruling<Done> forget_operation(const Decree& decree, Operation operation) {
  if (!can_forget(operation)) {
    return {Refusal(Code::conflict, "the operation has no answer to erase").about(operation.id)};
  }
  operation.has_response = false;
  operation.request.reset();
  if (operation.step) {
    operation.step->drop_briefs();
  }
  for (Detour& detour : operation.detours) {
    detour.response.reset();
  }
  if (operation.probe && operation.probe->before) {
    operation.probe->before = Observation{operation.probe->before->status};
  }
  if (operation.probe && operation.probe->latest) {
    Observation& seen = operation.probe->latest->observation;
    seen = Observation{seen.status};
  }
  Changes changes{.shreds = true};
  tell_of(operation, operation.attempts.back(),
          {.kind = EventKind::forget, .actor = decree.caller.name, .detail = decree.note}, changes);
  changes.operations.push_back(std::move(operation));
  return {Done{}, std::move(changes)};
}

Changes conclude(Operation operation, Resolution resolution,
                 std::shared_ptr<const Response> response) {
  Changes changes;
  if (!resolution.is_applied) {
    operation.completed_at.reset();
    operation.has_response = false;
  } else if (response) {
    complete(operation, *response, resolution.at, changes);
  } else if (!operation.completed_at) {
    complete(operation, plain_response(operation.id), resolution.at, changes);
  }
  tell_of(operation, operation.attempts.back(),
          {.kind = EventKind::resolution,
           .actor = resolution.by,
           .detail = fmt::format("{}: {}", resolution.is_applied ? "applied" : "not_applied",
                                 resolution.note)},
          changes);
  operation.resolution = std::move(resolution);
  operation.is_pending = false;
  operation.request.reset();
  std::erase_if(operation.detours,
                [](const Detour& detour) { return detour.sequel != Sequel::redirect; });
  changes.operations.push_back(std::move(operation));
  return changes;
}

std::vector<FenceName> doubts_of(const Operation& operation) {
  // A probe that finds the write leaves its attempts open, so as not to shorten a drain.
  const bool was_found =
      operation.is_pending || (operation.resolution && operation.resolution->is_applied);
  std::vector<FenceName> fences;
  for (const Attempt& attempt : operation.attempts) {
    if (attempt.state == State::unknown && !was_found && !operation.is_observed) {
      fences.insert(fences.end(), attempt.fences.begin(), attempt.fences.end());
    }
  }
  sort_unique(fences);
  return fences;
}

}  // namespace picket
