#include "policy/state/outcome.hpp"

#include <fmt/core.h>

#include "policy/base/spelling.hpp"

namespace picket {
namespace {

std::string describe(const Report& report) {
  return report.cause.empty() ? fmt::format("the upstream answered {}", report.status)
                              : report.cause;
}

void note_unknown(Operation& operation, const Attempt& attempt, const std::string& cause,
                  Changes& changes) {
  if (!operation.is_observed) {
    operation.doubt = operation.doubt.empty() ? cause : operation.doubt;
    tell_of(operation, attempt, {.kind = EventKind::unknown, .detail = cause}, changes);
  }
}

}  // namespace

void tell_of(const Operation& operation, const Attempt& attempt, Event event, Changes& changes) {
  event.token = attempt.token;
  event.operation = operation.id;
  for (const FenceName& fence : attempt.fences) {
    event.fence = fence.text;
    changes.events.push_back(event);
  }
  if (attempt.fences.empty()) {
    changes.events.push_back(std::move(event));
  }
}

ResponseHead recorded_head(ResponseHead head) {
  head.headers.remove("Set-Cookie");
  head.headers.remove("Set-Cookie2");
  return head;
}

Changes close_attempt(const Operation& operation, const Report& report, Time now) {
  Operation closed = operation;
  const auto attempt = std::ranges::find(closed.attempts, report.ticket.attempt, &Attempt::id);
  if (attempt == closed.attempts.end() || attempt->is_reported) {
    return {};
  }
  Changes changes;
  // A late report comes from a node that was taken for dead. What it saw outranks what was assumed.
  if (attempt->state != State::in_flight && !closed.is_observed) {
    tell_of(closed, *attempt,
            {.kind = EventKind::late_answer,
             .detail = fmt::format("{}: the attempt is {}, and was taken for {}", describe(report),
                                   spell(report.state), spell(attempt->state))},
            changes);
  } else if (report.state == State::unknown) {
    note_unknown(closed, *attempt, describe(report), changes);
  }
  if (attempt->is_open() || report.state == State::completed) {
    attempt->state = report.state;
    attempt->ended_at = now;
  }
  attempt->is_reported = true;
  attempt->status = report.status;
  attempt->cause = report.cause;
  if (!closed.completed_at) {
    closed.status = report.status;
    if (report.state == State::completed) {
      closed.completed_at = now;
      closed.has_response = report.response != nullptr;
      if (closed.has_response) {
        changes.responses.push_back({closed.id, report.response});
      }
    }
  }
  changes.operations.push_back(std::move(closed));
  return changes;
}

Changes abandon_attempts(const Operation& operation, const std::function<bool(NodeId)>& is_dead,
                         Time now, std::string_view cause) {
  Changes changes;
  Operation abandoned = operation;
  bool has_changed = false;
  for (Attempt& attempt : abandoned.attempts) {
    if (attempt.state == State::in_flight && is_dead(attempt.id.node)) {
      attempt.state = State::unknown;
      attempt.ended_at = now;
      attempt.cause = cause;
      note_unknown(abandoned, attempt, attempt.cause, changes);
      has_changed = true;
    }
  }
  if (has_changed) {
    changes.operations.push_back(std::move(abandoned));
  }
  return changes;
}

Refusal outcome_unknown(const Route& route, bool has_key, const Report& report) {
  const bool can_learn_more =
      report.state == State::in_flight || route.on_unknown == OnUnknown::resend || route.probe;
  // Without a key, a retry would be a second write.
  return Refusal(Code::outcome_unknown, report.cause)
      .about(report.ticket.operation)
      .retry_if(has_key && can_learn_more);
}

}  // namespace picket
