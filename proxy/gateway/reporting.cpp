#include "proxy/gateway/reporting.hpp"

#include "proxy/ledger/commands/attempts.hpp"

namespace picket::gateway {
namespace {

bool has_large_answer(const Report& report) {
  return report.response && report.response->body.size() > 64 * kib;
}

Duration pause_before_next_try(bool waits_for_its_turn) {
  return waits_for_its_turn ? Duration{5} : Duration{100};
}

}  // namespace

Async<> report_patiently(ledger::Ledger& ledger, const Route& route, Report& report,
                         ResponseHead* answer, Recording& recording,
                         const TellUnknown& tell_unknown) {
  // A large answer that has brought a working ledger down so often does not fit on its disk.
  constexpr int most_breakdowns = 5;

  const net::Instant client_waits_until = net::Clock::now() + std::min(route.wait, route.timeout);
  int breakdowns = 0;
  for (bool is_ready = !report.needs_response();;) {
    if (!is_ready && recording.can_load()) {
      report.response = recording.load(std::move(*answer));
      is_ready = true;
    }
    const bool was_working = ledger.is_working();
    if (is_ready) {
      const auto recorded = co_await ledger.ask(ledger::report, report);
      if (recorded) {
        co_return;
      }
      if (!recorded.error().should_retry) {
        tell_unknown("the ledger's record of the request is damaged");
        co_return;
      }
      if (was_working && ++breakdowns == most_breakdowns && has_large_answer(report)) {
        tell_unknown("the ledger has no room for the answer");
        report.response.reset();
      }
    }
    if (net::Clock::now() >= client_waits_until && (is_ready || !was_working)) {
      tell_unknown("the ledger cannot record how the request ended");
      if (net::Loop::current().is_stopping()) {
        co_return;
      }
    }
    co_await net::sleep({.span = pause_before_next_try(was_working && !is_ready)});
  }
}

}  // namespace picket::gateway
