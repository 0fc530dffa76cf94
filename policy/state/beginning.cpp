#include "policy/state/beginning.hpp"

#include <algorithm>

#include "policy/state/doubt.hpp"
#include "policy/state/steps.hpp"

namespace picket {
namespace {

/// Whether the applicant repeats an operation that had no effect. It then keeps that record.
bool continues(const Operation* earlier, const Intent& intent) {
  if (earlier == nullptr || earlier->step || intent.step ||
      earlier->state() != State::not_applied || earlier->version != Version::latest ||
      earlier->identity != intent.identity) {
    return false;
  }
  const FenceName* const before = earlier->fence();
  const FenceName* const now = intent.fence();
  return before == nullptr || now == nullptr ? before == now : *before == *now;
}

/// One that follows a redirect, or goes on with a call, keeps the answers that have led to it.
Operation new_operation(const Operation* earlier, const Applicant& applicant,
                        const Context& context) {
  const Intent& intent = applicant.intent;
  const bool follows = earlier != nullptr && earlier->state() == State::not_applied;
  return {
      .id = OperationId{number(context.last.operation) + 1},
      .key = intent.key,
      .key_hash = intent.key_hash,
      .identity = intent.identity,
      .method = std::string(applicant.method),
      .path = std::string(applicant.path),
      .route = std::string(applicant.route.name()),
      .key_scheme = applicant.route.key_scheme(),
      .is_observed = intent.is_observed,
      .created_at = context.now,
      .version = Version::latest,
      .hints = intent.hints,
      .detours = follows ? earlier->detours : std::vector<Detour>(),
      .origin = intent.origin,
      .scope_hash = intent.scope_hash,
      .has_spare_key = intent.has_spare_key,
  };
}

}  // namespace

Operation operation_for(const Applicant& applicant, const Operation* earlier, const Task* task,
                        const Context& context) {
  Operation operation =
      continues(earlier, applicant.intent) ? *earlier : new_operation(earlier, applicant, context);
  if (applicant.intent.step && task != nullptr) {
    join_step(operation, applicant, *task);
  }
  return operation;
}

Admission begin_attempt(Operation&& operation, const Applicant& applicant,
                        std::span<const FenceView> fences, const Context& context,
                        const Neighbours& neighbours, Changes& changes) {
  const Intent& intent = applicant.intent;
  std::vector<Attempt>& attempts = operation.attempts;
  const AttemptId id{attempts.empty() ? 1 : attempts.back().id.number + 1, context.node,
                     context.now};
  if (attempts.size() == max_attempts) {
    attempts.erase(std::ranges::find(attempts, false, &Attempt::is_open));
  }
  attempts.push_back({.id = id, .token = intent.token, .settle = applicant.route.settle});
  for (const FenceView& view : fences) {
    attempts.back().fences.push_back(view.name);
  }
  if (!operation.has_attempt(State::unknown)) {  // a resend keeps the first attempt's probe
    const std::string_view route = applicant.route.name();
    operation.probe.reset();
    operation.probe_route = route == operation.route ? "" : route;
    operation.route_mark = applicant.route.mark();
    operation.predates_loss = false;
  }
  if (intent.probe) {
    arm_probe(operation, *intent.probe, neighbours, changes);
  }
  for (const Operation* const namesake : neighbours.namesakes) {
    // From now on a result under that name is this operation's.
    if (const auto changed = std::ranges::find(changes.operations, namesake->id, &Operation::id);
        namesake->id != operation.id) {
      (changed != changes.operations.end() ? *changed : changes.operations.emplace_back(*namesake))
          .call.reset();
    }
  }
  note_sent({intent, fences, context.now}, operation);
  const Task* const task = fences.empty() || intent.is_observed ? nullptr : fences.front().task();
  operation.follows_reads = operation.follows_reads || (task != nullptr && task->memory.has_reads &&
                                                        operation.fence() != nullptr &&
                                                        *operation.fence() == fences.front().name);
  operation.call = intent.call;
  operation.request = intent.excerpt;
  operation.is_cancelled = false;
  operation.status = 0;
  operation.keeps_small_answer =
      applicant.route.builds_keys() && !applicant.route.is_keep_response_set;
  operation.keep_response = applicant.route.keep_response;
  operation.keep_key = intent.is_key_transient && !operation.step ? operation.keep_response
                                                                  : applicant.route.keep_key;
  Admission admission{.kind = Admission::Kind::attempt,
                      .ticket = {operation.id, id},
                      .needs_before = needs_before(operation)};
  if (operation.step && operation.key != intent.key) {
    admission.key = operation.key;
    admission.has_spare_key = operation.has_spare_key;
  }
  changes.operations.push_back(std::move(operation));
  return admission;
}

}  // namespace picket
