#include "policy/state/outcome.hpp"

#include <fmt/core.h>

#include "policy/base/spelling.hpp"
#include "policy/state/retries.hpp"

namespace picket {
namespace {

std::string describe(const Report& report) {
  return report.cause.empty() ? fmt::format("the upstream answered {}", report.status)
                              : report.cause;
}

void note_unknown(Operation& operation, const Attempt& attempt, const std::string& cause,
                  Changes& changes) {
  if (operation.step && !operation.completed_at) {
    operation.step->had_by = operation.step->said_by = Token::none;
  }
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

void keep_answer(Operation& operation, std::shared_ptr<const Response> response, Changes& changes) {
  operation.has_response = response != nullptr;
  // A sender that redelivers for days may take a refusal for the end of its subscription.
  if (response && operation.keeps_small_answer && response->body.size() <= 1 * kib) {
    operation.keep_response = std::max(operation.keep_response, operation.keep_key);
  }
  if (response && operation.step) {
    operation.step->response = brief_of(*response);
  }
  if (response) {
    changes.responses.push_back({operation.id, std::move(response)});
  }
}

Changes close_attempt(const Operation& operation, const Report& report, Time now) {
  Changes changes;
  Operation& closed = changes.operations.emplace_back(operation);
  const auto attempt = std::ranges::find(closed.attempts, report.ticket.attempt, &Attempt::id);
  if (attempt == closed.attempts.end() || attempt->is_reported) {
    return {};
  }
  attempt->is_reported = true;
  // An abandoned attempt settles from then. If it ends unclearly later, it holds nothing anew.
  const bool is_no_news = attempt->cause == abandoned_by_operator && report.state == State::unknown;
  if (is_no_news && report.status == 0) {
    return changes;
  }
  // A report is late if its attempt was abandoned, or its node was taken for dead. What it saw
  // outranks what was assumed.
  if (attempt->state != State::in_flight && !closed.is_observed) {
    tell_of(closed, *attempt,
            {.kind = EventKind::late_answer,
             .detail = fmt::format("{}: the attempt is {}, and was taken for {}", describe(report),
                                   spell(report.state), spell(attempt->state))},
            changes);
  } else if (report.state == State::unknown) {
    note_unknown(closed, *attempt, describe(report), changes);
  }
  if ((attempt->is_open() && !is_no_news) || report.state == State::completed) {
    attempt->state = report.sequel == Sequel::pending ? State::unknown : report.state;
    attempt->ended_at = now;
  }
  attempt->status = report.status;
  attempt->cause = report.cause;
  if (closed.step && !closed.completed_at && report.state != State::completed) {
    closed.step->had_by = Token::none;
  }
  if (!closed.completed_at) {
    closed.status = report.status;
    if (report.state == State::completed) {
      closed.completed_at = now;
      closed.is_pending = report.sequel == Sequel::pending;
      keep_answer(closed, closed.key ? report.response : nullptr, changes);
    }
  }
  closed.call = closed.call ? closed.call : report.call;
  if (closed.request && !closed.is_pending &&
      (closed.completed_at || closed.state() == State::not_applied)) {
    closed.request.reset();
  }
  note_sequel(closed, report, now);
  return changes;
}

Changes close_call(Operation operation, Report report, Time now) {
  Attempt& attempt = operation.attempts.back();
  if (!attempt.is_open() || operation.completed_at) {
    return {};
  }
  attempt.is_reported = false;
  report.ticket = {operation.id, attempt.id};
  return close_attempt(operation, report, now);
}

Changes cancel_call(Operation operation) {
  if (operation.state() != State::in_flight || std::exchange(operation.is_cancelled, true)) {
    return {};
  }
  return {.operations = {std::move(operation)}};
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
