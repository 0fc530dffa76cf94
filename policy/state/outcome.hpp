#pragma once

#include <functional>
#include <string>

#include "policy/message/message.hpp"
#include "policy/routing/route.hpp"
#include "policy/state/ruling.hpp"

namespace picket {

/// Records the event once under each of the attempt's fences, so that whoever watches one of them,
/// or may see only one, learns of it.
void tell_of(const Operation& operation, const Attempt& attempt, Event event, Changes& changes);

/// The head as it is kept for replays: cookies are for the first recipient only.
ResponseHead recorded_head(ResponseHead head);

/// What a whole answer says about a write's effect.
struct Outcome {
  State state = State::unknown;
  Sequel sequel = Sequel::none;
};

/// Gives a completed operation the answer that its retries get.
void keep_answer(Operation& operation, std::shared_ptr<const Response> response, Changes& changes);

/// How an attempt ended, as the node that sent it saw it.
struct Report {
  Ticket ticket;
  State state = State::unknown;
  unsigned status = 0;
  std::string cause;
  std::shared_ptr<const Response> response;  // if it is to be kept
  Sequel sequel = Sequel::none;
  Digest round;
  std::optional<Digest> call;  // a name for its call that only the answer has given

  bool needs_response() const {
    return state == State::completed || sequel == Sequel::redirect || sequel == Sequel::next_round;
  }
};

/// Closes the reported attempt, and no other. Repeating a report changes nothing.
Changes close_attempt(const Operation& operation, const Report& report, Time now);

/// The same for a result that has come on another connection than the latest attempt's own. The
/// report's ticket does not count.
Changes close_call(Operation operation, Report report, Time now);

/// Notes that the client has called its request off. The server may carry it out all the same.
Changes cancel_call(Operation operation);

/// Makes each attempt in flight unknown whose node has died.
Changes abandon_attempts(const Operation& operation, const std::function<bool(NodeId)>& is_dead,
                         Time now, std::string_view cause = "its node died");

/// The cause that an attempt has once an operator has given up waiting for it.
inline constexpr std::string_view abandoned_by_operator = "an operator abandoned it";

/// The answer to a client whose own attempt has no clear end.
Refusal outcome_unknown(const Route& route, bool has_key, const Report& report);

}  // namespace picket
