#pragma once

#include "tests/simulation/oracle.hpp"
#include "tests/simulation/process.hpp"

namespace picket::simulation {

/// Through this node, an operator resolves each open operation of which the upstream can tell the
/// truth. It sees the upstream and the network, but not what a paused node has yet to send.
void reconcile(Process& process, World& world, Oracle& oracle);

}  // namespace picket::simulation
