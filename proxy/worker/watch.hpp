#pragma once

#include <functional>
#include <optional>

#include "proxy/worker/lease.hpp"
#include "proxy/worker/process.hpp"

namespace picket::worker {

/// How a command has ended.
struct Ended {
  int status = 0;
  bool has_timed_out = false;    // then `status` says nothing
  bool was_interrupted = false;  // from the keyboard, which picket does not hear itself
};

/// Runs a command for as long as its lease is certain, or until `timeout`, and renews the lease
/// until the command's whole process group has ended. Gives nothing if the claim is not to be
/// ended: the lease was lost, or a process would not end. `on_renewal` follows each renewal.
Async<std::optional<Ended>> watch(HeldLease& lease, const Launch& launch,
                                  std::optional<Duration> timeout,
                                  std::function<void()> on_renewal);

}  // namespace picket::worker
