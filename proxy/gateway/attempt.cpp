#include "proxy/gateway/attempt.hpp"

#include <algorithm>

#include "proxy/gateway/forwarding.hpp"
#include "proxy/gateway/recording.hpp"
#include "proxy/gateway/relay.hpp"
#include "proxy/http/call.hpp"
#include "proxy/ledger/commands/attempts.hpp"
#include "proxy/ledger/commands/probes.hpp"
#include "proxy/net/offload.hpp"
#include "proxy/services/prober.hpp"

namespace picket::gateway {
namespace {

using namespace std::chrono_literals;
using http::Lost;

constexpr Duration record_retry_interval = 100ms;
constexpr Duration turn_interval = 5ms;
/// A large answer that has brought a working ledger down so often does not fit on its disk.
constexpr int most_breakdowns = 5;
constexpr std::size_t large_answer = 64 * kib;

/// An attempt's body, which breaks off if other nodes may have taken this one for dead.
class GuardedBody final : public http::BodySource {
 public:
  GuardedBody(Passage& passage, const Ticket& ticket) : passage_(passage), ticket_(ticket) {}

  bool may_send() const { return passage_.services.ledger.may_send(ticket_); }
  http::Piece poll() override {
    return may_send() ? passage_.body.poll() : http::Piece{http::Piece::Status::cut};
  }

 private:
  Passage& passage_;
  const Ticket& ticket_;
};

class Sending {
 public:
  Sending(std::shared_ptr<Passage> passage, const Admission& admission, http::Exchange& client)
      : passage_(std::move(passage)),
        route_(passage_->route()),
        head_(upstream_head(*passage_, client)),
        framing_(upstream_framing(*passage_, client)),
        relay_(*passage_),
        recording_(*passage_),
        report_{.ticket = admission.ticket, .state = State::in_flight},
        timeout_{route_.timeout, route_.timeout},
        needs_before_(admission.needs_before) {}

  Relay& relay() { return relay_; }

  Async<> run() {
    ++passage_->services.attempts;
    if (needs_before_) {
      co_await record_before();
    }
    if (report_.state == State::in_flight) {
      co_await call_upstream();
    }
    note_upstream_time();
    passage_->body.clear();
    co_await record();
    report_.response.reset();
    recording_.clear();
    --passage_->services.attempts;
    answer();
  }

 private:
  void note_upstream_time() {
    passage_->log.upstream =
        std::chrono::ceil<telemetry::Microseconds>(net::Clock::now() - started_at_);
  }

  void give_up_unsent(std::string cause) {
    report_.state = State::not_applied;
    report_.cause = std::move(cause);
  }

  Async<> record_before() {
    Prober prober(passage_->services, passage_->pool);
    const Result<Response> answer = co_await prober.look(
        *passage_->settings, route_, known(passage_->intent.probe), Prober::longest);
    const ledger::Before before{report_.ticket.operation, observe(answer)};
    const auto recorded = co_await passage_->services.ledger.ask(ledger::record_before, before);
    if (!recorded) {
      give_up_unsent("the ledger failed, so it was not sent");
    }
  }

  /// Fills in the report.
  Async<> call_upstream() {
    auto connection =
        co_await passage_->pool.acquire(passage_->endpoint(), http::Reuse::careful, timeout_);
    if (!connection) {
      give_up_unsent(connection.error().cause);
      co_return;
    }
    GuardedBody body(*passage_, report_.ticket);
    if (!body.may_send()) {
      give_up_unsent("this node was out of touch with the ledger for too long to send it");
      co_return;
    }
    http::Call call(passage_->pool, passage_->endpoint(), std::move(*connection), head_, framing_,
                    body);
    std::optional<Lost> lost = co_await read_answer(call);
    if (lost && lost->kind == Lost::Kind::silence && route_.linger > 0s &&
        !net::Loop::current().is_stopping()) {
      note_upstream_time();
      tell_unknown(lost->cause);
      timeout_ = {.span = route_.linger, .grace = 0s};
      lost = co_await read_answer(call);
    }
    has_whole_answer_ = !lost;
    report_.state = lost ? State::unknown : passage_->protocol->classify(known(answer_));
    report_.cause = lost ? std::move(lost->cause) : "";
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
        relay_.interim(std::move(*head));
      } else {
        report_.status = head->status;
        relay_.begin(answer_.emplace(std::move(*head)), call.framing().size(), call.has_input());
      }
    }
    for (bool is_last = false; !is_last;) {
      const auto piece = co_await call.read_body(timeout_);
      if (!piece) {
        co_return piece.error();
      }
      bool is_whole = false;
      const auto watch = [&] {
        is_whole = passage_->protocol->watch(known(answer_), piece->bytes);
      };
      if (passage_->protocol->unparsed_bytes() < net::least_offloaded_bytes) {
        watch();
      } else {
        const std::function<void()> work = watch;
        co_await net::offload(work);
      }
      is_last = piece->status == http::Piece::Status::last || (is_whole && !call.framing().size());
      recording_.append(piece->bytes);
      co_await relay_.pass(piece->bytes, is_last);
    }
    co_return std::nullopt;
  }

  /// Holds the report until the ledger takes it, or picket stops.
  Async<> record() {
    const net::Instant client_waits_until =
        net::Clock::now() + std::min(route_.wait, route_.timeout);
    for (bool is_ready = report_.state != State::completed;;) {
      if (!is_ready && recording_.can_load()) {
        report_.response = recording_.load(std::move(known(answer_)));
        is_ready = true;
      }
      const bool was_working = passage_->services.ledger.is_working();
      if (is_ready) {
        const auto recorded = co_await passage_->services.ledger.ask(ledger::report, report_);
        if (recorded) {
          co_return;
        }
        drop_answer_if_too_large(was_working);
      }
      if (net::Clock::now() >= client_waits_until && (is_ready || !was_working)) {
        tell_unknown("the ledger cannot record how the request ended");
        if (net::Loop::current().is_stopping()) {
          co_return;
        }
      }
      co_await net::sleep(
          {.span = was_working && !is_ready ? turn_interval : record_retry_interval});
    }
  }

  void drop_answer_if_too_large(bool has_broken_ledger) {
    if (has_broken_ledger && ++breakdowns_ == most_breakdowns && report_.response &&
        report_.response->body.size() > large_answer) {
      tell_unknown("the ledger has no room for the answer");
      report_.response.reset();
    }
  }

  /// While the attempt is still in flight, so that a retry can learn more.
  void tell_unknown(const std::string& cause) {
    const Report so_far{.ticket = report_.ticket, .state = State::in_flight, .cause = cause};
    passage_->log.state = State::in_flight;
    relay_.refuse(outcome_unknown(route_, passage_->intent.key.has_value(), so_far));
  }

  void answer() {
    passage_->log.state = report_.state;
    if (has_whole_answer_) {
      relay_.finish();
    } else if (report_.state == State::not_applied) {
      relay_.refuse(
          Refusal(Code::upstream_unreachable, report_.cause).about(report_.ticket.operation));
    } else {
      relay_.refuse(outcome_unknown(route_, passage_->intent.key.has_value(), report_));
    }
  }

  std::shared_ptr<Passage> passage_;
  const Route& route_;
  RequestHead head_;
  http::Framing framing_;
  Relay relay_;
  Recording recording_;
  Report report_;
  net::Timeout timeout_;
  net::Instant started_at_ = net::Clock::now();
  std::optional<ResponseHead> answer_;
  int breakdowns_ = 0;
  bool needs_before_;
  bool has_whole_answer_ = false;
};

Async<> run_to_end(std::shared_ptr<Sending> sending) { co_await sending->run(); }

}  // namespace

Async<> make_attempt(std::shared_ptr<Passage> passage, const Admission& admission,
                     http::Exchange& client) {
  passage->log.outcome = telemetry::Outcome::forwarded;
  passage->log.operation = admission.ticket.operation;
  const auto sending = std::make_shared<Sending>(std::move(passage), admission, client);
  net::Loop::current().spawn(run_to_end(sending));
  co_await sending->relay().serve(client);
}

}  // namespace picket::gateway
