#pragma once

#include <functional>
#include <optional>

#include "proxy/worker/lease.hpp"
#include "proxy/worker/process.hpp"

namespace picket::worker {

/// Runs a command for as long as its lease is certain, and renews the lease until the command's
/// whole process group has ended. Gives its exit status, or nothing if the claim is not to be
/// ended: the lease was lost, or a process would not end. `on_renewal` is called after each
/// renewal.
Async<std::optional<int>> watch(HeldLease& lease, const Launch& launch,
                                std::function<void()> on_renewal);

}  // namespace picket::worker
