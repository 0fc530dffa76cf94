#include "proxy/gateway/pass_through.hpp"

#include "policy/state/reads.hpp"
#include "proxy/gateway/outgoing.hpp"
#include "proxy/gateway/read_recording.hpp"
#include "proxy/gateway/resumption.hpp"
#include "proxy/http/channel.hpp"
#include "proxy/ledger/commands/calls.hpp"
#include "proxy/services/slot.hpp"

namespace picket::gateway {
namespace {

using namespace std::chrono_literals;
using http::Lost;

/// Many servers never say "100 Continue". After this long, picket says it for them.
constexpr Duration longest_invitation = 250ms;

/// How long a stream may run on once picket is stopping.
constexpr Duration stream_grace = 10s;
constexpr net::Timeout websocket_idle{.span = 1h, .grace = stream_grace};

/// Counts a write in `Services::passing_writes` for as long as it is held.
using UnansweredWrite =
    std::unique_ptr<std::atomic<std::size_t>, void (*)(std::atomic<std::size_t>*)>;

Async<Result<ResponseHead, Lost>> read_final_head(http::Call& call, const Request& request,
                                                  http::Exchange& client) {
  const Duration timeout = request.route().timeout;
  while (true) {
    const bool is_inviting = client.awaits_invitation();
    auto head = co_await call.read_head(
        {.span = is_inviting ? std::min(longest_invitation, timeout) : timeout,
         .grace = timeout,
         .is_serving = true});
    if (!head && is_inviting && head.error().kind == Lost::Kind::silence) {
      co_await client.invite_body();
      continue;
    }
    if (!head || head->status >= 200 || head->status == 101) {
      co_return head;
    }
    accept_head(*head);
    adapt_fields(head->headers, request, peer_of(client));
    co_await client.send_interim(*head);
  }
}

Refusal refusal_for_loss(const Lost& lost, const http::Call& call) {
  const bool has_client_stalled = lost.kind == Lost::Kind::silence &&
                                  call.failed_piece().status == http::Piece::Status::blocked;
  if (lost.kind == Lost::Kind::source || has_client_stalled) {
    return http::refusal_for(call.failed_piece());
  }
  return {lost.kind == Lost::Kind::silence ? Code::upstream_timeout : Code::upstream_unreachable,
          lost.cause};
}

Async<> relay_answer(Services& services, http::Call& call, ResponseHead& head,
                     const Received& received, http::Exchange& client, Slot& slot) {
  const Request& request = received.request;
  accept_head(head);
  // An answer that nobody has waited for does not count.
  const auto recording =
      received.intent.recorded_read && is_worth_recording(head.status) &&
              !client.channel().stream().has_peer_left()
          ? std::make_unique<ReadRecording>(services, received, head, call.framing().size(),
                                            slot.descriptor_for_recording())
          : nullptr;
  const auto resumption =
      request.call.resumes ? std::make_unique<Resumption>(services, request, head) : nullptr;
  adapt_head(head, request, peer_of(client));
  client.begin(std::move(head), call.framing().size());
  if (!call.has_input() && (!recording || call.framing().size() != 0U)) {
    co_await client.send_body({}, false);
  }
  for (bool is_last = false; !is_last && !client.is_broken();) {
    const auto piece = co_await call.read_body(
        {.span = request.route().timeout, .grace = stream_grace, .is_serving = true});
    bool may_go_on = static_cast<bool>(piece);
    if (piece && resumption) {
      may_go_on = co_await resumption->see(piece->bytes, client.channel().stream());
    }
    is_last = piece && piece->status == http::Piece::Status::last;
    if (may_go_on && recording) {
      may_go_on = co_await recording->see(*piece, call);
    }
    if (!may_go_on) {
      if (call.framing().size() != 0U) {  // else the head would be the whole answer
        co_await client.send_body({}, false);
      }
      client.cut();
      co_return;
    }
    if (is_last) {
      slot.note_answer();
      end_with(call.trailers(), request, client);
    }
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

Async<std::optional<Refusal>> forward(Services& services, http::Pool& pool, Received& received,
                                      http::Exchange& client, telemetry::Outcome& outcome,
                                      UnansweredWrite write, Slot& slot) {
  Outgoing outgoing(received, client);
  http::BodySource& body =
      received.body ? static_cast<http::BodySource&>(*received.body) : client.body();
  const Duration timeout = received.route().timeout;
  // Only a read without a body is ever sent a second time.
  const bool is_repeatable = !is_write(outgoing.head.method) && !received.request.may_write() &&
                             outgoing.framing.size() == 0U;
  const bool may_upgrade = is_repeatable && received.request.asks_for_websocket();
  if (may_upgrade) {
    ask_for_websocket(outgoing.head.headers);
  }

  for (http::Reuse reuse = is_repeatable ? http::Reuse::any : http::Reuse::careful;;
       reuse = http::Reuse::none) {
    auto connection = co_await outgoing.connect(
        pool, reuse, {.span = timeout, .grace = timeout, .is_serving = true});
    if (!connection) {
      const net::NotSent& failure = connection.error();
      co_return Refusal(failure.timed_out ? Code::upstream_timeout : Code::upstream_unreachable,
                        failure.cause);
    }
    http::Call call(pool, outgoing.endpoint, std::move(*connection), outgoing.head,
                    outgoing.framing, body);
    auto answer = co_await read_final_head(call, received.request, client);
    if (!answer && answer.error().kind == Lost::Kind::refused) {
      co_return Refusal(Code::upstream_unreachable, answer.error().cause);
    }
    outcome = telemetry::Outcome::passed;
    if (!answer && is_repeatable && answer.error().kind == Lost::Kind::broken && call.was_stale()) {
      continue;
    }
    if (!answer) {
      co_return refusal_for_loss(answer.error(), call);
    }
    write.reset();
    if (answer->status != 101) {
      co_await relay_answer(services, call, *answer, received, client, slot);
    } else if (may_upgrade && answer->headers.lists("Upgrade", "websocket")) {
      co_await relay_websocket(call, std::move(*answer), client);
    } else {
      co_return Refusal(Code::upstream_unreachable, "the upstream switched protocols unasked");
    }
    co_return std::nullopt;
  }
}

}  // namespace

Async<telemetry::Served> pass_through(Services& services, http::Pool& pool, Received& received,
                                      http::Exchange& client) {
  // An observed write that would have been refused has no intent.
  const bool writes = received.intent.is_write ||
                      (received.request.is_observed && is_write(received.request.head.method));
  if (writes && net::Loop::current().is_stopping()) {
    // Its answer might come too late, and then nobody would know whether it had happened.
    co_return telemetry::Served{.refusal = refuse_while_stopping()};
  }
  UnansweredWrite write(writes ? &services.passing_writes : nullptr, [](auto* count) { --*count; });
  if (write) {
    ++*write;
  }
  if (const std::optional<Digest>& call = received.request.call.cancels) {
    // If the ledger cannot take it, the call still ends when its client leaves.
    [[maybe_unused]] const auto noted = co_await services.ledger.ask(ledger::cancel_call, *call);
  }
  Slot slot(services, *received.settings, received.route(),
            received.intent.recorded_read ? Slot::Use::recorded_call : Slot::Use::call);
  if (!slot.try_take()) {
    const net::IsWanted is_wanted = [&] { return !client.channel().stream().has_peer_left(); };
    const std::string_view shortage = co_await slot.wait(received.route().wait, is_wanted);
    if (!shortage.empty()) {
      co_return telemetry::Served{.refusal = Refusal(Code::overloaded, std::string(shortage))};
    }
  }
  co_await net::EndOfTurn{};
  const net::Instant started_at = net::Clock::now();
  telemetry::Served served;
  served.refusal =
      co_await forward(services, pool, received, client, served.outcome, std::move(write), slot);
  if (served.refusal && served.outcome == telemetry::Outcome::passed) {
    served.refusal = after_sending(std::move(*served.refusal), received.request, received.intent);
  }
  served.upstream = std::chrono::ceil<telemetry::Microseconds>(net::Clock::now() - started_at);
  co_return served;
}

}  // namespace picket::gateway
