#pragma once

#include "proxy/gateway/receive.hpp"
#include "proxy/http/call.hpp"
#include "proxy/http/logins.hpp"

namespace picket::gateway {

/// A request as the upstream is to get it.
struct Outgoing {
  Outgoing(const Received& received, http::Exchange& client)
      : captured(received.route().upstream.is_captured
                     ? std::make_unique<http::Endpoint>(received.settings->endpoint_at(
                           received.route(), received.request.place.target.authority))
                     : nullptr),
        endpoint(captured ? *captured : received.settings->endpoint(received.route())),
        head(upstream_head(received.request, received.intent, peer_of(client))),
        framing(client.body().framing()),
        logins(client.logins_for(head)) {
    // Where the length is known it is given, for the servers that cannot read chunks.
    if (received.body && framing.kind == http::Framing::Kind::chunked &&
        !received.route().keeps_framing) {
      framing = http::Framing::of_length(received.body->size());
    }
  }

  Async<Result<http::Connection, net::NotSent>> connect(http::Pool& pool, http::Reuse reuse,
                                                        net::Timeout timeout) const {
    return logins ? logins->acquire(pool, endpoint, reuse, timeout)
                  : pool.acquire(endpoint, reuse, timeout);
  }

  std::unique_ptr<const http::Endpoint> captured;
  const http::Endpoint& endpoint;
  RequestHead head;
  http::Framing framing;
  std::shared_ptr<http::Logins> logins;  // shared, since an attempt can outlive its client
};

/// Takes from the upstream's head what concerns its connection only, and dates it.
inline void accept_head(ResponseHead& head) {
  remove_hop_by_hop(head.headers);
  if (head.status >= 200 && !head.headers.has("Date")) {
    head.headers.add("Date", http::http_date());
  }
}

}  // namespace picket::gateway
