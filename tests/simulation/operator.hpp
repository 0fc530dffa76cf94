#pragma once

#include "tests/simulation/oracle.hpp"
#include "tests/simulation/process.hpp"

namespace picket::simulation {

/// Through this node, an operator resolves each open operation of which the upstream can tell the
/// truth. It sees the upstream and the network, but not what a paused node has yet to send.
void reconcile(Process& process, World& world, Oracle& oracle);

/// It ends the task's claim, if there is one. The next `reconcile` reopens the task.
void cancel(Process& process, Oracle& oracle, std::string_view task);

/// Gives up an attempt that has been sent, if it is still in flight.
void abandon(Process& process, const Ticket& ticket);

}  // namespace picket::simulation
