#pragma once

#include <optional>

#include "proxy/http/exchange.hpp"
#include "proxy/net/tcp.hpp"

namespace picket::http {

/// What a listener does with its requests. Both functions answer the exchange, or cut it.
class Handler {
 public:
  virtual ~Handler() = default;

  virtual Async<> handle(Exchange& exchange) = 0;

  /// Answers a request that will not be handled, and whose head may be empty.
  virtual Async<> reject(Exchange& exchange, Refusal refusal) = 0;
};

/// Serves one connection until it ends. Requests are answered one by one, in order.
/// With `turn_away`, the first request gets that refusal and the connection is closed.
Async<> serve(net::Accepted accepted, std::optional<net::TlsContext> tls, Handler& handler,
              std::optional<Refusal> turn_away);

/// The same on a channel that is open already, such as the inside of a tunnel.
Async<> converse(Channel& channel, const std::string& peer, Handler& handler,
                 std::optional<Refusal> turn_away = {});

}  // namespace picket::http
