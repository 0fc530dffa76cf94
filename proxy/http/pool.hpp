#pragma once

#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <string_view>

#include "proxy/http/channel.hpp"
#include "proxy/net/tcp.hpp"

namespace picket::http {

/// A server to connect to.
struct Endpoint {
  net::Address address;
  std::optional<net::TlsContext> tls;
  std::string_view name = "the upstream";  // in the causes of failures; a literal
  bool reuses_connections = true;

  bool operator==(const Endpoint&) const = default;
};

/// Which idle connections will do. A server that closes one just as a request leaves makes the
/// request's outcome unknown, so a write takes only one that is very unlikely to be closing.
enum class Reuse : std::uint8_t {
  any,      // for a request that can be sent again
  careful,  // idle for under a second, and not readable
  none,
};

class Logins;

/// Where a connection goes back to once it has carried a login. With no `logins` it is closed.
struct Holder {
  Logins* logins = nullptr;
  std::uint64_t turn = 0;
  bool has_login = false;
};

struct Connection {
  std::unique_ptr<Channel> channel;
  bool is_reused = false;
  Holder holder;
};

/// One loop's idle connections to servers. It keeps them only while descriptors are plentiful.
class Pool {
 public:
  Async<Result<Connection, net::NotSent>> acquire(const Endpoint& endpoint, Reuse reuse,
                                                  net::Timeout timeout);

  /// Takes back a connection that is between two messages.
  void release(const Endpoint& endpoint, std::unique_ptr<Channel> channel);

  /// Closes connections that have been idle for long, until the loop stops.
  Async<> tend();

 private:
  struct Idle {
    std::unique_ptr<Channel> channel;
    net::Instant since;
    net::Share descriptor;
  };

  struct Shelf {
    Endpoint endpoint;
    std::deque<Idle> idle;  // the newest is last
  };

  Shelf& shelf_for(const Endpoint& endpoint);
  std::unique_ptr<Channel> take_idle(const Endpoint& endpoint, Reuse reuse);

  std::list<Shelf> shelves_;
};

}  // namespace picket::http
