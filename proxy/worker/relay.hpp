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

/// Sends `greeting`, and gives whether the client then begins a TLS handshake. What it has sent
/// stays in the channel's input.
Async<bool> begins_tls(http::Channel& client, std::string_view greeting);

/// Connects to `server`, sends the client `greeting`, and copies bytes between the two, unread.
/// With a `connect`, the server is a proxy, which is first asked that. Gives a refusal if nothing
/// was connected.
Async<std::optional<Refusal>> connect_unread(http::Channel& client, std::string_view greeting,
                                             http::Endpoint server,
                                             std::optional<RequestHead> connect);

}  // namespace picket::worker
