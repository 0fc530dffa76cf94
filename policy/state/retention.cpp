#include "policy/state/retention.hpp"

#include <algorithm>
#include <utility>

#include "policy/state/local_attempts.hpp"

namespace picket {
namespace {

Time response_expires_at(const Operation& operation) {
  return operation.has_response && operation.completed_at
             ? after(*operation.completed_at, operation.keep_response)
             : never;
}

Time briefs_expire_at(const Operation& operation) {
  const std::optional<StepWrite>& step = operation.step;
  if (!step || (step->request.empty() && step->response.empty()) ||
      (!operation.completed_at && operation.state() != State::not_applied)) {
    return never;
  }
  return after(operation.completed_at.value_or(operation.attempts.back().ended_at),
               operation.keep_response);
}

/// A pending operation counts as done once it has settled.
Time request_expires_at(const Operation& operation) {
  return operation.request && operation.is_pending ? operation.attempts.back().holds_until()
                                                   : never;
}

}  // namespace

Time expires_at(const Operation& operation) {
  if (operation.key && !operation.is_observed && operation.state() == State::unknown) {
    return never;
  }
  Time expiry = after(operation.completed_at.value_or(operation.attempts.back().ended_at),
                      operation.has_rounds() ? std::min(operation.keep_response, operation.keep_key)
                                             : operation.keep_key);
  for (const Attempt& attempt : operation.attempts) {
    if (attempt.state == State::in_flight || (attempt.is_open() && !attempt.fences.empty())) {
      expiry = std::max(expiry, attempt.holds_until());
    }
  }
  return expiry;
}

bool holds_key(const Operation& operation, Time now) {
  return operation.state() != State::not_applied && now < expires_at(operation);
}

bool keeps_response(const Operation& operation, Time now) {
  return operation.has_response && now < response_expires_at(operation);
}

Time due_at(const Operation& operation) {
  return std::min({response_expires_at(operation), request_expires_at(operation),
                   briefs_expire_at(operation), expires_at(operation), silent_at(operation)});
}

Changes expire(Operation operation, Time now) {
  if (silent_at(operation) <= now) {
    return abandon_silent(operation, now);
  }
  if (expires_at(operation) <= now) {
    return {.forgotten_operations = {operation.id}};
  }
  operation.has_response = keeps_response(operation, now);
  if (request_expires_at(operation) <= now) {
    operation.request.reset();
  }
  if (briefs_expire_at(operation) <= now) {
    known(operation.step).drop_briefs();
  }
  return {.operations = {std::move(operation)}};
}

Changes expire(Fence task, Time now) {
  if (std::exchange(task.as_task().texts_until, never) > now) {
    return {};
  }
  return {.fences = {task}, .texts = {{task.name, TextChange::Kind::no_texts}}};
}

}  // namespace picket
