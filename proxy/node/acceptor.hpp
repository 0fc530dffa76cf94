#pragma once

#include <atomic>
#include <vector>

#include "proxy/config/settings.hpp"
#include "proxy/http/server.hpp"

namespace picket::node {

/// Lets a listener's connections in, up to `max_connections`. Each listener has its own count, so
/// that a crowd at the proxy cannot keep workers from renewing their leases.
class Acceptor {
 public:
  /// Its connections take at most `most` descriptors, and leave `spare` of them free.
  Acceptor(const config::LiveSettings& settings, std::size_t most, std::size_t spare)
      : settings_(settings), most_(most), spare_(spare) {}

  /// Connections are dealt out in turn to the handlers, each on its loop.
  void add(net::Loop& loop, http::Handler& handler) { servers_.push_back({&loop, &handler}); }
  /// Returns when the loop stops.
  Async<> accept_from(net::Listener listener);

 private:
  struct Server {
    net::Loop* loop;
    http::Handler* handler;
  };

  struct Arrival {
    net::Share descriptor;
    net::Accepted accepted;
    bool is_turned_away;
  };

  std::size_t limit() const { return std::min(settings_.get()->max_connections, most_); }
  net::Share try_admit() const;
  Async<net::Share> admit();
  Async<> serve(Arrival arrival, http::Handler& handler);

  const config::LiveSettings& settings_;
  std::size_t most_;
  std::size_t spare_;
  net::Instant patient_until_;
  net::Instant last_short_at_;
  std::vector<Server> servers_;
  std::atomic<std::size_t> open_ = 0;
};

}  // namespace picket::node
