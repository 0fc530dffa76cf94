#include "proxy/gateway/sending.hpp"

#include "proxy/ledger/commands/calls.hpp"
#include "proxy/net/offload.hpp"

namespace picket::gateway {
namespace {

/// An attempt's body, which breaks off if other nodes may have taken this one for dead.
class GuardedBody final : public http::BodySource {
 public:
  GuardedBody(const ledger::Ledger& ledger, const Ticket& ticket, BodySource& body)
      : ledger_(ledger), ticket_(ticket), body_(body) {}

  http::Piece poll() override {
    return ledger_.may_send(ticket_) ? body_.poll() : http::Piece{http::Piece::Status::cut};
  }

 private:
  const ledger::Ledger& ledger_;
  const Ticket& ticket_;
  BodySource& body_;
};

}  // namespace

Async<Report> Sending::run(http::Pool& pool, const Outgoing& outgoing, http::BodySource& body,
                           const TellUnknown& tell_unknown) {
  const Route& route = request_.route();
  const net::Timeout timeout{route.timeout, route.timeout};
  auto connection = co_await outgoing.connect(pool, http::Reuse::careful, timeout);
  if (!connection || !ledger_.may_send(ticket_)) {
    co_return Report{ticket_, State::not_applied, 0,
                     connection
                         ? "this node was out of touch with the ledger for too long to send it"
                         : connection.error().cause};
  }
  GuardedBody guarded(ledger_, ticket_, body);
  http::Call call(pool, outgoing.endpoint, std::move(*connection), outgoing.head, outgoing.framing,
                  guarded);
  std::optional<http::Lost> lost = co_await read_answer(call, timeout);
  if (lost && lost->kind == http::Lost::Kind::silence && route.linger > Duration{} &&
      !net::Loop::current().is_stopping()) {
    tell_unknown(lost->cause);
    lost = co_await read_answer(call, {.span = route.linger, .grace = {}});
  }
  if (lost && lost->kind == http::Lost::Kind::refused) {
    co_return Report{ticket_, State::not_applied, 0, lost->cause};
  }
  is_whole_ = !lost;
  Report report;
  if (answer_) {
    const auto work = [&] { report = report_of(request_, *answer_, is_whole_); };
    co_await net::offload_if(answer_->is_heavy(net::least_offloaded_bytes), work);
  }
  report.ticket = ticket_;
  report.cause = lost ? lost->cause : "";
  co_return report;
}

/// Keep-alives can hold a stream open for ever, though a server gives no result for a call that was
/// cancelled. The word of that may have gone through another node.
Async<bool> Sending::has_waited_in_vain() {
  const Route& route = request_.route();
  const net::Instant now = net::Clock::now();
  if (!unwanted_since_ && relay_.is_ended()) {
    unwanted_since_ = now;
  } else if (!unwanted_since_ && now >= next_check_) {
    next_check_ = now + route.timeout / 2;
    const auto is_cancelled = co_await ledger_.ask(ledger::is_cancelled, ticket_.operation);
    unwanted_since_ = is_cancelled && *is_cancelled ? std::optional(now) : std::nullopt;
  }
  co_return now - unwanted_since_.value_or(now) >= route.timeout + route.linger;
}

/// Reads on from where the last call stopped.
Async<std::optional<http::Lost>> Sending::read_answer(http::Call& call, net::Timeout timeout) {
  while (!answer_) {
    auto head = co_await call.read_head(timeout);
    if (!head) {
      co_return head.error();
    }
    if (head->status == 101) {
      co_return http::Lost{http::Lost::Kind::broken, "the upstream switched protocols unasked"};
    }
    accept_head(*head);
    if (head->status < 200) {
      relay_.interim(std::move(*head));
    } else {
      relay_.begin(answer_.emplace(request_, std::move(*head)).head, call.framing().size(),
                   call.has_input());
    }
  }
  Answer& answer = known(answer_);
  for (bool is_last = false; !is_last;) {
    const auto piece = co_await call.read_body(timeout);
    if (!piece) {
      co_return piece.error();
    }
    const auto work = [&] { answer.append(piece->bytes); };
    co_await net::offload_if(answer.unparsed_bytes() >= net::least_offloaded_bytes, work);
    is_last =
        piece->status == http::Piece::Status::last || (answer.result() && !call.framing().size());
    recording_.append(piece->bytes);
    co_await relay_.pass(piece->bytes, is_last);
    if (!is_last && answer.awaits_result()) {
      const bool is_in_vain = co_await has_waited_in_vain();
      if (is_in_vain) {
        co_return http::Lost{
            http::Lost::Kind::broken,
            "the call was cancelled, or its client has left, and no result has come"};
      }
    }
  }
  answer.head.trailers = call.trailers();
  relay_.set_trailers(answer.head.trailers);
  co_return std::nullopt;
}

}  // namespace picket::gateway
