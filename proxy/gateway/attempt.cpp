#include "proxy/gateway/attempt.hpp"

#include "proxy/gateway/forwarding.hpp"
#include "proxy/gateway/relay.hpp"
#include "proxy/http/call.hpp"
#include "proxy/ledger/commands/attempts.hpp"

namespace picket::gateway {
namespace {

using namespace std::chrono_literals;
using http::Lost;

constexpr Duration record_retry_interval = 100ms;

class Sending {
 public:
  Sending(Passage& passage, Ticket ticket, http::Exchange& client, Latch& client_is_done)
      : passage_(passage),
        route_(passage.route()),
        head_(upstream_head(passage, client)),
        framing_(upstream_framing(passage, client)),
        relay_(passage, client, client_is_done),
        recording_(passage.services.spool_space),
        report_{.ticket = ticket, .state = State::in_flight},
        timeout_{route_.timeout, route_.timeout} {}

  Async<> run() {
    const net::Instant started_at = net::Clock::now();
    co_await call_upstream();
    passage_.visit.upstream =
        std::chrono::ceil<telemetry::Microseconds>(net::Clock::now() - started_at);
    passage_.body.clear();
    const bool is_durable = co_await record();
    if (is_durable) {
      co_await answer();
    }
  }

 private:
  /// Fills in the report.
  Async<> call_upstream() {
    auto connection =
        co_await passage_.pool.acquire(passage_.origin(), http::Reuse::careful, timeout_);
    if (!connection) {
      report_.state = State::not_applied;
      report_.cause = connection.error().cause;
      co_return;
    }
    http::Call call(passage_.pool, passage_.origin(), std::move(*connection), head_, framing_,
                    passage_.body);
    std::optional<Lost> lost = co_await read_answer(call);
    if (lost && lost->kind == Lost::Kind::silence && route_.linger > 0s &&
        !net::Loop::current().is_stopping()) {
      co_await tell_unknown(lost->cause);
      timeout_ = {.span = route_.linger, .grace = 0s};
      lost = co_await read_answer(call);
    }
    if (lost) {
      report_.state = State::unknown;
      report_.cause = std::move(lost->cause);
    } else {
      conclude();
    }
  }

  /// Reads on from where the last call stopped.
  Async<std::optional<Lost>> read_answer(http::Call& call) {
    while (!answer_) {
      auto head = co_await call.read_head(timeout_);
      if (!head) {
        co_return head.error();
      }
      if (head->status == 101) {
        co_return Lost{Lost::Kind::broken, "the upstream switched protocols unasked"};
      }
      accept_head(*head);
      if (head->status < 200) {
        co_await relay_.interim(*head);
      } else {
        begin(std::move(*head), call.framing());
        co_await relay_.begin(known(answer_), call.framing().size(), call.has_input());
      }
    }
    for (bool is_last = false; !is_last;) {
      const auto piece = co_await call.read_body(timeout_);
      if (!piece) {
        co_return piece.error();
      }
      is_last = piece->status == http::Piece::Status::last;
      keep(piece->bytes);
      co_await relay_.pass(piece->bytes, is_last);
    }
    co_return std::nullopt;
  }

  void begin(ResponseHead head, const http::Framing& framing) {
    report_.status = head.status;
    is_recording_ = passage_.intent.key && framing.length <= route_.max_recorded;
    answer_ = std::move(head);
  }

  void keep(std::string_view bytes) {
    if (is_recording_ &&
        (recording_.size() + bytes.size() > route_.max_recorded || recording_.append(bytes))) {
      is_recording_ = false;
      recording_.clear();
    }
  }

  void conclude() {
    report_.state = passage_.protocol->classify(known(answer_));
    report_.cause.clear();
    std::string scratch;
    const auto body = recording_.view(scratch);
    if (report_.state == State::completed && is_recording_ && body) {
      Response response{recorded_head(std::move(known(answer_))),
                        scratch.empty() ? std::string(*body) : std::move(scratch)};
      report_.response = std::make_shared<const Response>(std::move(response));
    }
    recording_.clear();
    has_whole_answer_ = true;
  }

  /// Holds the report until the ledger takes it. False if picket stops first.
  Async<bool> record() {
    const net::Instant client_waits_until =
        net::Clock::now() + std::min(route_.wait, route_.timeout);
    while (true) {
      const auto recorded = co_await passage_.services.ledger.ask(ledger::report, report_);
      if (recorded) {
        report_.response.reset();
        co_return true;
      }
      if (net::Clock::now() >= client_waits_until) {
        co_await tell_unknown("the ledger cannot record how the request ended");
        if (net::Loop::current().is_stopping()) {
          co_return false;
        }
      }
      co_await net::sleep({.span = record_retry_interval});
    }
  }

  /// While the attempt is still in flight, so that a retry can learn more.
  Async<> tell_unknown(const std::string& cause) {
    const Report so_far{.ticket = report_.ticket, .state = State::in_flight, .cause = cause};
    passage_.visit.state = State::in_flight;
    return relay_.refuse(outcome_unknown(route_, passage_.intent.key.has_value(), so_far));
  }

  Async<> answer() {
    passage_.visit.state = report_.state;
    if (has_whole_answer_) {
      return relay_.finish();
    }
    if (report_.state == State::not_applied) {
      return relay_.refuse(
          Refusal(Code::upstream_unreachable, report_.cause).about(report_.ticket.operation));
    }
    return relay_.refuse(outcome_unknown(route_, passage_.intent.key.has_value(), report_));
  }

  Passage& passage_;
  const Route& route_;
  RequestHead head_;
  http::Framing framing_;
  Relay relay_;
  http::Spool recording_;
  Report report_;
  net::Timeout timeout_;
  std::optional<ResponseHead> answer_;
  bool is_recording_ = false;
  bool has_whole_answer_ = false;
};

Async<> run_attempt(std::shared_ptr<Passage> passage, Ticket ticket, http::Exchange& client,
                    Latch& client_is_done) {
  ++passage->services.attempts;
  Sending sending(*passage, ticket, client, client_is_done);
  co_await sending.run();
  --passage->services.attempts;
}

}  // namespace

Async<> make_attempt(std::shared_ptr<Passage> passage, Ticket ticket, http::Exchange& client) {
  passage->visit.outcome = telemetry::Outcome::forwarded;
  passage->visit.operation = ticket.operation;
  Latch client_is_done;
  net::Loop::current().spawn(run_attempt(std::move(passage), ticket, client, client_is_done));
  co_await client_is_done.wait();
}

}  // namespace picket::gateway
