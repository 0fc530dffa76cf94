#include "policy/state/local_attempts.hpp"

#include <limits>

#include "policy/state/liveness.hpp"

namespace picket {
namespace {

constexpr std::string_view runner_fell_silent = "the process that was carrying it out fell silent";

const Attempt* attempt_with(const Operation* operation, const LocalTicket& ticket) {
  if (operation == nullptr) {
    return nullptr;
  }
  const auto found = std::ranges::find(operation->attempts, ticket.runner,
                                       [](const Attempt& attempt) { return attempt.id.node; });
  return found != operation->attempts.end() ? &*found : nullptr;
}

Refusal no_such_ticket() { return {Code::not_found, "no attempt has this ticket"}; }

}  // namespace

std::optional<LocalTicket> LocalTicket::parse(std::string_view text) {
  const auto [first, second] = cut(text, '.');
  const auto id = parse_operation_id(first);
  const auto digits = parse_decimal(second);
  if (!id || !digits || std::cmp_greater(*digits, std::numeric_limits<std::int64_t>::max())) {
    return std::nullopt;
  }
  return LocalTicket{*id, runner_of(*digits << 1U)};
}

std::string LocalTicket::text() const {
  return to_string(operation) + '.' + std::to_string(-1 - static_cast<std::int64_t>(runner));
}

Time silent_at(const Operation& operation) {
  const Attempt& attempt = operation.attempts.back();  // no other can be in flight
  return attempt.state == State::in_flight && is_runner(attempt.id.node)
             ? std::max(attempt.id.started_at, attempt.ended_at) + silence_until_death
             : never;
}

Changes abandon_silent(const Operation& operation, Time now) {
  return abandon_attempts(operation, is_runner, now, runner_fell_silent);
}

Ruling<Attempt> renew_local(const Operation* operation, const LocalTicket& ticket, Time now) {
  const Attempt* const attempt = attempt_with(operation, ticket);
  if (attempt == nullptr) {
    return {no_such_ticket()};
  }
  const bool was_silent = attempt->state == State::unknown && !attempt->is_reported &&
                          attempt->cause == runner_fell_silent && now < attempt->holds_until();
  if (attempt->state != State::in_flight && !was_silent) {
    return {*attempt};
  }
  Operation renewed = *operation;
  Attempt& own = *std::ranges::find(renewed.attempts, attempt->id, &Attempt::id);
  own.ended_at = now;
  return {own, {.operations = {renewed}}};
}

Ruling<Done> await_local(const Operation* operation, const LocalTicket& ticket) {
  const Attempt* const attempt = attempt_with(operation, ticket);
  if (attempt == nullptr || attempt->state != State::in_flight) {
    return {Done{}};
  }
  return {Wait{.topic = topic_of(ticket.operation),
               .otherwise = Refusal(Code::in_flight, "the attempt has not ended")}};
}

Ruling<Done> close_local(const Operation* operation, const LocalTicket& ticket, Report report,
                         Time now) {
  const Attempt* const attempt = attempt_with(operation, ticket);
  if (attempt == nullptr) {
    return {no_such_ticket()};
  }
  report.ticket = {operation->id, attempt->id};
  return {Done{}, close_attempt(*operation, report, now)};
}

}  // namespace picket
