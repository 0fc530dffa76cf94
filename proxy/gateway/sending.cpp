#include "proxy/gateway/sending.hpp"

#include "proxy/ledger/commands/calls.hpp"
#include "proxy/net/budgets.hpp"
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

  Async<http::Piece> fetch() override {
    const http::Piece piece = co_await body_.fetch();
    co_return ledger_.may_send(ticket_) ? piece : http::Piece{http::Piece::Status::cut};
  }

 private:
  const ledger::Ledger& ledger_;
  const Ticket& ticket_;
  BodySource& body_;
};

}  // namespace

Async<Report> Sending::run(http::Pool& pool, const Outgoing& outgoing, http::BodySource& body) {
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
    tell_unknown_(lost->cause);
    lost = co_await read_answer(call, {.span = route.linger, .grace = {}});
  }
  if (lost && lost->kind == http::Lost::Kind::refused) {
    co_return Report{ticket_, State::not_applied, 0, lost->cause};
  }
  Report report;
  if (answer_ && shown_ == received_ && is_light(answer_->head.headers, answer_->start())) {
    report = report_of(request_, *answer_, !lost);
  } else if (answer_) {
    report = co_await judge_large(!lost);
  }
  if (!lost && !is_unjudged_) {
    whole_answer_ = std::move(known(answer_).head);
  }
  events_.reset();
  answer_.reset();
  report.ticket = ticket_;
  report.cause = lost ? lost->cause : report.cause;
  co_return report;
}

/// An answer is worth any wait for memory, but its client is told after the route's `timeout`.
net::IsWanted Sending::however_long() const {
  return [this, until = net::Clock::now() + request_.route().timeout] {
    if (net::Clock::now() >= until) {
      tell_unknown_("the answer waits for memory to be read in");
    }
    return true;
  };
}

Async<Report> Sending::judge_large(bool is_whole) {
  Answer& answer = known(answer_);
  const std::uint64_t bytes = answer.head.headers.is_coded()
                                  ? Body::max_visible
                                  : std::min<std::uint64_t>(received_, answer.wanted_bytes());
  net::Share room;
  if (bytes >= net::least_offloaded_bytes) {
    room = co_await net::memory.take_to_parse(bytes, however_long());
  }
  std::string scratch;
  Result<std::string_view> kept = std::string_view();
  if (shown_ < received_) {
    kept = co_await recording_.view(scratch);
  }
  Report report{.state = State::unknown, .status = answer.head.status};
  if (!kept) {
    is_unjudged_ = true;
    report.cause = kept.error().message;
    co_return report;
  }
  const auto work = [&] {
    if (shown_ < received_) {
      const std::string_view rest = kept->substr(std::min<std::size_t>(shown_, kept->size()));
      answer.append(rest);
      answer.skip(received_ - shown_ - rest.size());
    }
    report = report_of(request_, answer, is_whole);
  };
  co_await net::offload_if(static_cast<bool>(room), work);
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

void Sending::begin_answer(ResponseHead head, const http::Call& call) {
  Answer& answer = answer_.emplace(request_, std::move(head));
  const auto length = call.framing().size();
  relay_.begin(answer.head, length, call.has_input());
  recording_.begin(length, length && *length <= net::Memory::small ? 0 : answer.wanted_bytes());
  if (answer.awaits_result()) {
    events_ = std::make_unique<EventFeed>(answer, spool_space_);
  }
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
      begin_answer(std::move(*head), call);
    }
  }
  co_return co_await read_body(call, timeout);
}

Async<std::optional<http::Lost>> Sending::read_body(http::Call& call, net::Timeout timeout) {
  Answer& answer = known(answer_);
  for (bool is_last = false; !is_last;) {
    const auto piece = co_await call.read_body(timeout);
    if (!piece) {
      co_return piece.error();
    }
    received_ += piece->bytes.size();
    if (events_) {
      const net::IsWanted is_wanted = however_long();
      const auto error = co_await events_->append(piece->bytes, is_wanted);
      if (error) {
        co_return http::Lost{http::Lost::Kind::broken, error->message};
      }
      shown_ = received_;
    } else if (received_ <= net::Memory::small || answer.wanted_bytes() == 0) {
      answer.append(piece->bytes);
      shown_ = received_;
    }
    is_last =
        piece->status == http::Piece::Status::last || (answer.result() && !call.framing().size());
    if (!recording_.append_at_once(piece->bytes)) {
      co_await recording_.append(piece->bytes);
    }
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
