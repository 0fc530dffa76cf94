// A local attempt is carried out by a process of the worker's, its runner, and not by a node. The
// runner stands in the attempt's id where a node would, as a random negative number that only it is
// told. So no node's death ends the attempt; its runner's silence does. Until it is reported, its
// `ended_at` is the time of the latest renewal.

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "policy/state/outcome.hpp"

namespace picket {

constexpr bool is_runner(NodeId node) { return node < NodeId::none; }
constexpr NodeId runner_of(std::uint64_t random) {
  return NodeId{-1 - static_cast<std::int64_t>(random >> 1U)};
}

/// What a runner shows to renew and to report its attempt.
struct LocalTicket {
  OperationId operation = OperationId::none;
  NodeId runner = NodeId::none;

  static std::optional<LocalTicket> parse(std::string_view text);
  std::string text() const;
};

/// When its local attempt in flight becomes unknown, unless that is renewed; else never.
Time silent_at(const Operation& operation);
Changes abandon_silent(const Operation& operation, Time now);

/// Gives the attempt as it then is. One that silence has made unknown stays so, but settles only
/// from now, unless it has settled already. `operation` may be null, here and below.
Ruling<Attempt> renew_local(const Operation* operation, const LocalTicket& ticket, Time now);

/// Waits while the attempt is in flight.
Ruling<Done> await_local(const Operation* operation, const LocalTicket& ticket);

/// As `close_attempt`. The report's own ticket does not count.
Ruling<Done> close_local(const Operation* operation, const LocalTicket& ticket, Report report,
                         Time now);

}  // namespace picket
