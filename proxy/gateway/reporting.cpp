#include "proxy/gateway/reporting.hpp"

#include "proxy/ledger/commands/attempts.hpp"

namespace picket::gateway {
namespace {

bool has_large_answer(const Report& report) {
  return report.response && report.response->body.size() > 64 * kib;
}

}  // namespace

Async<> report_patiently(ledger::Ledger& ledger, const Route& route, Report& report,
                         ResponseHead* answer, Recording& recording,
                         const TellUnknown& tell_unknown) {
  // A large answer that has brought a working ledger down so often does not fit on its disk.
  constexpr int most_breakdowns = 5;

  const net::Instant client_waits_until = net::Clock::now() + std::min(route.wait, route.timeout);
  // Once the client's time is up it is told, and the wait goes on until picket stops.
  const auto may_wait_for_ledger = [&] {
    if (net::Clock::now() < client_waits_until) {
      return true;
    }
    tell_unknown("the ledger cannot record how the request ended");
    return !net::Loop::current().is_stopping();
  };
  if (report.needs_response()) {
    const net::IsWanted is_wanted = [&] { return ledger.is_working() || may_wait_for_ledger(); };
    report.response = co_await recording.load(*answer, is_wanted);
    if (recording.is_lost()) {
      tell_unknown("picket had no room to keep the answer");
    }
  }
  for (int breakdowns = 0;;) {
    const bool was_working = ledger.is_working();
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
    if (!may_wait_for_ledger()) {
      co_return;
    }
    co_await net::sleep({.span = Duration{100}});
  }
}

}  // namespace picket::gateway
