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

/// How an attempt ended, as the node that sent it saw it.
struct Report {
  Ticket ticket;
  State state = State::unknown;
  unsigned status = 0;
  std::string cause;
  std::shared_ptr<const Response> response;  // if it is to be kept
};

/// Closes the reported attempt, and no other. Repeating a report changes nothing.
Changes close_attempt(const Operation& operation, const Report& report, Time now);

/// Makes each attempt in flight unknown whose node has died.
Changes abandon_attempts(const Operation& operation, const std::function<bool(NodeId)>& is_dead,
                         Time now, std::string_view cause = "its node died");

/// The answer to a client whose own attempt has no clear end.
Refusal outcome_unknown(const Route& route, bool has_key, const Report& report);

}  // namespace picket
