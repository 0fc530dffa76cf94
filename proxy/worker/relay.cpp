#include "proxy/worker/relay.hpp"

#include <fmt/core.h>

#include <chrono>

#include "policy/routing/request.hpp"
#include "proxy/http/call.hpp"
#include "proxy/http/channel.hpp"
#include "proxy/http/logins.hpp"

namespace picket::worker {
namespace {

constexpr net::Timeout connect_timeout{.span = std::chrono::seconds(10), .grace = Duration{}};
constexpr net::Timeout proxy_timeout{.span = std::chrono::seconds(60), .grace = Duration{}};
/// The node's own timeouts, and the client's, are meant to come first.
constexpr net::Timeout longest_silence{.span = std::chrono::hours(24), .grace = Duration{}};

Refusal refusal_after(const http::Lost& lost, const http::Call& call, const RequestHead& head) {
  if (call.failed_piece().has_failed()) {
    return http::refusal_for(call.failed_piece());
  }
  const bool may_have_acted = is_write(head.method) && lost.kind != http::Lost::Kind::refused;
  return {may_have_acted ? Code::outcome_unknown : Code::upstream_unreachable, lost.cause};
}

Async<> pass_body(http::Call& call, ResponseHead head, http::Exchange& client) {
  remove_hop_by_hop(head.headers);
  client.begin(std::move(head), call.framing().size());
  if (!call.has_input()) {
    co_await client.send_body({}, false);
  }
  for (bool is_last = false; !is_last && !client.is_broken();) {
    const auto piece = co_await call.read_body(longest_silence);
    if (!piece) {
      co_await client.send_body({}, false);
      client.cut();
      co_return;
    }
    is_last = piece->status == http::Piece::Status::last;
    if (is_last) {
      client.set_trailers(call.trailers());
    }
    co_await client.send_body(piece->bytes, is_last);
  }
}

Refusal not_reached(const http::Endpoint& server, std::string_view cause) {
  return {Code::upstream_unreachable,
          fmt::format("picket run has not reached {}: {}", server.name, cause)};
}

}  // namespace

Async<std::optional<Refusal>> relay(http::Exchange& client, const RequestHead& head,
                                    http::Pool& pool, const http::Endpoint& server,
                                    bool& has_sent) {
  const std::shared_ptr<http::Logins> logins = client.logins_for(head);
  auto connecting = logins ? logins->acquire(pool, server, http::Reuse::careful, connect_timeout)
                           : pool.acquire(server, http::Reuse::careful, connect_timeout);
  auto connection = co_await connecting;
  if (!connection) {
    co_return not_reached(server, connection.error().cause);
  }
  has_sent = true;
  http::Call call(pool, server, std::move(*connection), head, client.body().framing(),
                  client.body());
  call.leave_with(client.channel().stream());
  auto answer = co_await call.read_head(longest_silence);
  while (answer && answer->status < 200 && answer->status != 101) {
    co_await client.send_interim(*answer);
    answer = co_await call.read_head(longest_silence);
  }
  if (!answer) {
    co_return refusal_after(answer.error(), call, head);
  }
  if (answer->status == 101) {
    client.begin(std::move(*answer), std::nullopt);
    co_await client.send_body({}, true);
    co_await http::tunnel(client.channel(), call.channel(), longest_silence);
    client.cut();
  } else {
    co_await pass_body(call, std::move(*answer), client);
  }
  co_return std::nullopt;
}

Async<bool> begins_tls(http::Channel& client, std::string_view greeting) {
  client.text().append(greeting);
  bool goes_on = co_await client.finish_flush(client.flush(), http::client_timeout);
  const net::Deadline deadline({.span = http::client_timeout.span, .grace = Duration{}});
  while (goes_on && client.input().empty()) {
    const net::Io status = client.fill();
    goes_on = status == net::Io::ok;
    if (status == net::Io::blocked) {
      goes_on = co_await client.stream().changed(deadline);
    }
  }
  co_return client.input().starts_with('\x16');
}

Async<std::optional<Refusal>> connect_unread(http::Channel& client, std::string_view greeting,
                                             http::Endpoint server,
                                             std::optional<RequestHead> connect) {
  http::Pool pool;
  auto connection = co_await pool.acquire(server, http::Reuse::none, connect_timeout);
  if (!connection) {
    co_return not_reached(server, connection.error().cause);
  }
  http::Channel& channel = *connection->channel;
  http::TextSource no_body("");
  std::optional<http::Call> call;
  if (connect) {
    call.emplace(pool, server, std::move(*connection), *connect, http::Framing{}, no_body);
    const auto answer = co_await call->read_head(proxy_timeout);
    if (!answer) {
      co_return not_reached(server, answer.error().cause);
    }
    if (answer->status / 100 != 2) {
      co_return Refusal(Code::upstream_unreachable,
                        fmt::format("{} has answered {} to a CONNECT to {}", server.name,
                                    answer->status, quote(connect->target)));
    }
  }
  client.text().append(greeting);
  co_await http::tunnel(client, channel, longest_silence);
  co_return std::nullopt;
}

}  // namespace picket::worker
