#pragma once

#include <cstddef>

#include "proxy/config/settings.hpp"
#include "proxy/http/server.hpp"

namespace picket::node {

/// Lets a listener's connections in, up to `max_connections`. Each listener has its own count, so
/// that a crowd at the proxy cannot keep workers from renewing their leases.
class Door {
 public:
  Door(const config::LiveSettings& settings, http::Handler& handler)
      : settings_(settings), handler_(handler) {}

  /// Returns when the loop stops.
  Async<> admit_from(net::Listener listener);

 private:
  Async<> serve(net::Accepted accepted, std::optional<Refusal> turn_away);

  const config::LiveSettings& settings_;
  http::Handler& handler_;
  std::size_t open_ = 0;
};

}  // namespace picket::node
