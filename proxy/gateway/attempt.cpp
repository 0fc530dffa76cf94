#include "proxy/gateway/attempt.hpp"

#include "proxy/gateway/hearing.hpp"
#include "proxy/gateway/reporting.hpp"
#include "proxy/ledger/commands/attempts.hpp"
#include "proxy/ledger/commands/probes.hpp"
#include "proxy/services/prober.hpp"
#include "proxy/services/slot.hpp"

namespace picket::gateway {
namespace {

/// What an attempt and its client share.
struct UnderWay {
  UnderWay(Services& services, std::shared_ptr<Received> request, OperationId id,
           http::Exchange& client)
      : received(std::move(request)),
        outgoing(*received, client),
        relay(received->request, id, services.spool_space),
        served{telemetry::Outcome::forwarded, id},
        slot(services, *received->settings, received->route(),
             received->intent.key ? Slot::Use::recorded_call : Slot::Use::call) {}

  std::shared_ptr<Received> received;
  Outgoing outgoing;
  Relay relay;
  telemetry::Served served;
  Slot slot;
  std::string_view why_no_slot;
  bool is_overdue = false;  // its client is told before its end is on record
};

/// Records the state at the probe's URL, and returns whether the ledger has it.
Async<bool> record_state_before(Services& services, http::Pool& pool, const Received& received,
                                OperationId id) {
  Prober prober(services, pool);
  const Result<Response> answer = co_await prober.look(
      *received.settings, received.route(), known(received.intent.probe), Prober::longest);
  const ledger::Before before{id, observe(received.route(), answer)};
  const auto recorded = co_await services.ledger.ask(ledger::record_before, before);
  co_return static_cast<bool>(recorded);
}

/// Sends the write, records how it has ended, and only then lets the client's answer end.
Async<> run_attempt(Services& services, http::Pool& pool, std::shared_ptr<UnderWay> attempt,
                    Ticket ticket, bool needs_before) {
  Received& received = *attempt->received;
  const Route& route = received.route();
  const bool has_key = received.intent.key.has_value();
  const net::Instant started_at = net::Clock::now();
  const auto note_upstream_time = [&] {
    attempt->served.upstream =
        std::chrono::ceil<telemetry::Microseconds>(net::Clock::now() - started_at);
  };
  const auto tell = [&](const std::string& cause) {
    if (attempt->served.upstream == telemetry::Microseconds{}) {
      note_upstream_time();
    }
    attempt->served.state = State::in_flight;
    attempt->is_overdue = attempt->is_overdue || !attempt->relay.is_ended();
    attempt->relay.refuse(outcome_unknown(route, has_key, {ticket, State::in_flight, 0, cause}));
  };
  const TellUnknown tell_unknown = std::cref(tell);
  const bool has_slot = attempt->why_no_slot.empty();
  Recording recording(services, route, received.intent, ticket.operation,
                      has_slot ? attempt->slot.descriptor_for_recording() : net::Share());
  Sending sending(services, ticket, received.request, attempt->relay, recording, tell_unknown);

  ++services.attempts;
  bool may_send = has_slot;
  if (may_send && needs_before) {
    may_send = co_await record_state_before(services, pool, received, ticket.operation);
  }
  Report report;
  if (may_send) {
    report = co_await sending.run(pool, attempt->outgoing, known(received.body));
  } else {
    report = {
        ticket, State::not_applied, 0,
        std::string(has_slot ? "the ledger failed, so it was not sent" : attempt->why_no_slot)};
  }
  note_upstream_time();
  if (sending.whole_answer() != nullptr) {
    attempt->slot.note_answer();
  }
  attempt->slot.give_back();
  received.body.reset();
  co_await report_patiently(services.ledger, route, report, sending.whole_answer(), recording,
                            tell_unknown);
  report.response.reset();
  recording.clear();
  --services.attempts;

  attempt->served.state = report.state;
  if (sending.whole_answer() != nullptr) {
    attempt->relay.finish();
  } else if (report.state == State::not_applied) {
    attempt->relay.refuse(
        Refusal(has_slot ? Code::upstream_unreachable : Code::overloaded, report.cause)
            .about(ticket.operation));
  } else {
    attempt->relay.refuse(outcome_unknown(route, has_key, report));
  }
}

}  // namespace

Async<telemetry::Served> make_attempt(Services& services, http::Pool& pool,
                                      std::shared_ptr<Received> received,
                                      const Admission& admission, http::Exchange& client) {
  if (admission.key) {
    received->intent.key = admission.key;
    received->intent.has_spare_key = admission.has_spare_key;
    received->intent.is_key_transient = false;
  }
  std::optional<LeavingWatch> watch;
  if (admission.is_remembered) {
    watch.emplace(services.ledger, client, admission.ticket.operation, received->intent.token);
  }
  const auto attempt =
      std::make_shared<UnderWay>(services, std::move(received), admission.ticket.operation, client);
  if (!attempt->slot.try_take()) {
    const net::IsWanted is_wanted = [&] { return !client.channel().stream().has_peer_left(); };
    attempt->why_no_slot = co_await attempt->slot.wait(attempt->received->route().wait, is_wanted);
  }
  net::Loop::current().spawn(
      run_attempt(services, pool, attempt, admission.ticket, admission.needs_before));
  attempt->served.refusal = co_await attempt->relay.serve(client);
  const telemetry::Served served = attempt->served;
  // A claim's doubt must be on record before its worker can end the claim.
  if (attempt->is_overdue && served.refusal && attempt->received->intent.token != Token::none &&
      services.ledger.is_working()) {
    [[maybe_unused]] const auto noted =
        co_await services.ledger.ask(ledger::report_overdue, admission.ticket);
  }
  co_return served;
}

}  // namespace picket::gateway
