#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "proxy/http/pool.hpp"

namespace picket::http {

/// The connections to servers on which one client's connection has logged in (see
/// policy/message/login.hpp). They serve no other client, and close with this object.
class Logins {
 public:
  static constexpr std::size_t most_kept = 8;

  std::shared_ptr<const std::string> latest;  // the Authorization header of the latest step

  /// The client's own connection to `endpoint` however long it was idle, unless that is closing or
  /// `reuse` is `none`. Else one from the pool.
  Async<Result<Connection, net::NotSent>> acquire(Pool& pool, const Endpoint& endpoint, Reuse reuse,
                                                  net::Timeout timeout);

  /// Takes back a connection that is between two messages. One that comes back after the client's
  /// next request has begun, as a lingering attempt's does, must not displace a newer login.
  void release(const Endpoint& endpoint, std::unique_ptr<Channel> channel, std::uint64_t turn);

 private:
  struct Kept {
    Endpoint endpoint;
    std::unique_ptr<Channel> channel;
    net::Share descriptor;
  };

  std::unique_ptr<Channel> take(const Endpoint& endpoint);

  std::vector<Kept> kept_;  // the newest is last
  std::uint64_t turn_ = 0;
};

}  // namespace picket::http
