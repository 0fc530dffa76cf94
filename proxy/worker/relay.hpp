#pragma once

#include <optional>

#include "proxy/http/exchange.hpp"
#include "proxy/http/pool.hpp"

namespace picket::worker {

/// Sends the client's request to `server` under `head`, and the answer back, each as it arrives. It
/// leaves when the client leaves, so that the server knows that nobody has heard its answer.
/// Sets `has_sent` as the request leaves. Gives a refusal if the client still needs an answer.
Async<std::optional<Refusal>> relay(http::Exchange& client, const RequestHead& head,
                                    http::Pool& pool, const http::Endpoint& server, bool& has_sent);

/// Answers a CONNECT, and gives whether the client then begins a TLS handshake.
Async<bool> open_tunnel(http::Exchange& client);

/// Copies bytes between an open tunnel and `server`, unread.
Async<> connect_unread(http::Exchange& client, const net::Address& server);

}  // namespace picket::worker
