// How a process learns of the `picket run` above it, whatever has become of its environment. It
// goes up its line of parents, and tries an abstract Unix socket that is named for each. Nothing is
// written to a file, and the kernel tells each side who the other is.

#pragma once

#include <atomic>
#include <latch>
#include <optional>
#include <string>
#include <thread>

#include "proxy/worker/process.hpp"

namespace picket::worker {

/// All that it takes to act under a run's claim.
struct RunClaim {
  std::string task;
  std::string token;
  std::string api;
  std::string ca_file;  // these two may be empty
  std::string secret;
};

/// Gives the claim to the processes of picket's own user, and root's, for as long as it lasts.
class ClaimSocket {
 public:
  /// It opens in the network namespace that `launch` enters. If it cannot, it says why.
  ClaimSocket(const RunClaim& claim, const Launch& launch);
  ClaimSocket(const ClaimSocket&) = delete;
  ClaimSocket& operator=(const ClaimSocket&) = delete;
  ~ClaimSocket();

  bool was_asked() const { return was_asked_; }

 private:
  void serve();

  std::string note_;
  net::File socket_;
  std::atomic<bool> was_asked_ = false;
  std::atomic<bool> is_closed_ = false;
  std::latch has_started_{1};
  std::thread thread_;
};

/// That of the nearest run, or nothing under none. Fails if there is a run that does not give it.
Result<std::optional<RunClaim>> ask_run_above();

}  // namespace picket::worker
