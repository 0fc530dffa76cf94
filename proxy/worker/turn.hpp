#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "policy/forwarder/allowed.hpp"
#include "proxy/cli/client.hpp"

namespace picket::worker {

/// What `picket run` was told to do for each claim.
struct Orders {
  cli::Client client;
  std::string ca_file;  // absolute, as the command may change its folder; or empty
  http::Fetch claiming;
  Duration ttl;
  std::vector<std::string> command;
  std::optional<Duration> timeout;
  bool always_releases = false;
  std::optional<http::Endpoint> proxy;
  std::vector<AllowedHosts> allowed;
  bool isolates = false;
};

struct TurnEnd {
  enum class Kind : std::uint8_t {
    worked,       // there was a claim, however it ended
    interrupted,  // the same, and somebody has asked picket to stop
    pool_empty,
    not_now,      // the task is held, or draining
    unreachable,  // the node has not answered
    hopeless,     // to ask again would change nothing
  };

  Kind kind;
  int status;  // for picket to exit with
};

/// Claims a task, runs the command under the claim, and ends the claim. A turn has an event loop,
/// files and a forwarder of its own, so what one command leaves behind cannot use the next claim.
TurnEnd take_turn(const Orders& orders);

}  // namespace picket::worker
