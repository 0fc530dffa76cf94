#include "proxy/gateway/pass_through.hpp"

#include "proxy/gateway/forwarding.hpp"
#include "proxy/http/call.hpp"
#include "proxy/http/tunnel.hpp"

namespace picket::gateway {
namespace {

using namespace std::chrono_literals;
using http::Lost;

/// Many servers never say "100 Continue". After this long, picket says it for them.
constexpr Duration longest_invitation = 250ms;

/// How long a stream may run on once picket is stopping.
constexpr Duration stream_grace = 10s;
constexpr net::Timeout websocket_idle{.span = 1h, .grace = stream_grace};

Async<Result<ResponseHead, Lost>> read_final_head(http::Call& call, http::Exchange& client,
                                                  Duration timeout) {
  while (true) {
    const bool is_inviting = client.awaits_invitation();
    auto head = co_await call.read_head(
        {is_inviting ? std::min(longest_invitation, timeout) : timeout, timeout});
    if (!head && is_inviting && head.error().kind == Lost::Kind::silence) {
      co_await client.invite_body();
      continue;
    }
    if (!head || head->status >= 200 || head->status == 101) {
      co_return head;
    }
    accept_head(*head);
    co_await client.send_interim(*head);
  }
}

Refusal refusal_for(const Lost& lost, const http::Call& call) {
  const bool has_client_stalled = lost.kind == Lost::Kind::silence &&
                                  call.failed_piece().status == http::Piece::Status::blocked;
  if (lost.kind == Lost::Kind::source || has_client_stalled) {
    return http::refusal_for(call.failed_piece());
  }
  return {lost.kind == Lost::Kind::silence ? Code::upstream_timeout : Code::upstream_unreachable,
          lost.cause};
}

Async<> relay_answer(http::Call& call, ResponseHead head, Passage& passage,
                     http::Exchange& client) {
  accept_head(head);
  adapt_head(head, passage, client);
  client.begin(std::move(head), call.framing().size());
  if (!call.has_input()) {
    co_await client.send_body({}, false);
  }
  for (bool is_last = false; !is_last && !client.is_broken();) {
    const auto piece = co_await call.read_body({passage.route().timeout, stream_grace});
    if (!piece) {
      co_await client.send_body({}, false);
      client.cut();
      co_return;
    }
    is_last = piece->status == http::Piece::Status::last;
    co_await client.send_body(piece->bytes, is_last);
  }
}

void ask_for_websocket(Headers& headers) {
  headers.add("Connection", "Upgrade");
  headers.add("Upgrade", "websocket");
}

Async<> relay_websocket(http::Call& call, ResponseHead head, http::Exchange& client) {
  accept_head(head);
  ask_for_websocket(head.headers);
  client.begin(std::move(head), std::nullopt);
  co_await client.send_body({}, true);
  co_await http::tunnel(client.channel(), call.channel(), websocket_idle);
  client.cut();
}

Async<std::optional<Refusal>> forward(Passage& passage, http::Exchange& client) {
  RequestHead head = upstream_head(passage, client);
  const http::Framing framing = upstream_framing(passage, client);
  http::BodySource& body =
      passage.has_whole_body ? static_cast<http::BodySource&>(passage.body) : client.body();
  const Duration timeout = passage.route().timeout;
  // Only a read without a body is ever sent a second time.
  const bool is_repeatable = !is_write(head.method) && framing.size() == 0U;
  const bool may_upgrade = is_repeatable && passage.request.asks_for_websocket();
  if (may_upgrade) {
    ask_for_websocket(head.headers);
  }

  for (http::Reuse reuse = is_repeatable ? http::Reuse::any : http::Reuse::careful;;
       reuse = http::Reuse::none) {
    auto connection = co_await passage.pool.acquire(passage.endpoint(), reuse, {timeout, timeout});
    if (!connection) {
      const net::NotSent& failure = connection.error();
      co_return Refusal(failure.timed_out ? Code::upstream_timeout : Code::upstream_unreachable,
                        failure.cause);
    }
    passage.log.outcome = telemetry::Outcome::passed;
    http::Call call(passage.pool, passage.endpoint(), std::move(*connection), head, framing, body);
    auto answer = co_await read_final_head(call, client, timeout);
    if (!answer && is_repeatable && answer.error().kind == Lost::Kind::broken && call.was_stale()) {
      continue;
    }
    if (!answer) {
      co_return refusal_for(answer.error(), call);
    }
    if (answer->status != 101) {
      co_await relay_answer(call, std::move(*answer), passage, client);
    } else if (may_upgrade && answer->headers.lists("Upgrade", "websocket")) {
      co_await relay_websocket(call, std::move(*answer), client);
    } else {
      co_return Refusal(Code::upstream_unreachable, "the upstream switched protocols unasked");
    }
    co_return std::nullopt;
  }
}

}  // namespace

Async<std::optional<Refusal>> pass_through(Passage& passage, http::Exchange& client) {
  co_await net::EndOfTurn{};
  const net::Instant started_at = net::Clock::now();
  std::optional<Refusal> refusal = co_await forward(passage, client);
  passage.log.upstream = std::chrono::ceil<telemetry::Microseconds>(net::Clock::now() - started_at);
  co_return refusal;
}

}  // namespace picket::gateway
