#include "proxy/gateway/admit.hpp"

#include "proxy/ledger/commands/attempts.hpp"
#include "proxy/services/prober.hpp"

namespace picket::gateway {
namespace {

/// Beyond so many probes for retries at a time, a retry leaves it to the background.
constexpr std::size_t most_probes = 32;

std::string_view overload_of(const Passage& passage) {
  if (net::Loop::current().is_stopping()) {
    return "picket is stopping";
  }
  // Lingering attempts have no client, so the limit on connections does not bound them.
  const bool is_full = passage.services.attempts >= passage.settings->max_connections;
  return is_full ? "as many attempts are under way as max_connections allows" : "";
}

}  // namespace

Async<Checked<Admission>> admit(Passage& passage, Applicant applicant, http::Exchange& client) {
  Services& services = passage.services;
  ledger::Patience patience{passage.intent.is_observed ? Duration{} : passage.route().wait,
                            &client.channel().stream()};
  const net::Instant gives_up_at = net::Clock::now() + patience.span;
  const auto time_left = [gives_up_at] {
    return std::max(std::chrono::ceil<Duration>(gives_up_at - net::Clock::now()), Duration{});
  };

  applicant.overload = overload_of(passage);
  applicant.may_probe = patience.span > Duration{} && services.probes < most_probes;
  auto admission = co_await services.ledger.ask(ledger::admit, applicant, patience);
  if (!admission || admission->kind != Admission::Kind::probe) {
    co_return admission;
  }

  ++services.probes;
  Prober prober(services, passage.pool);
  const auto probed = co_await prober.probe(admission->ticket.operation, time_left());
  --services.probes;
  if (!probed) {
    co_return probed.error();
  }
  applicant.overload = overload_of(passage);
  applicant.may_probe = false;
  patience.span = time_left();
  co_return co_await services.ledger.ask(ledger::admit, applicant, patience);
}

std::string_view what_it_would_do(const Checked<Admission>& admission) {
  if (admission) {
    return admission->kind == Admission::Kind::replay ? "replay" : "forward";
  }
  const Code code = admission.error().code;
  return code == Code::in_flight || code == Code::fence_draining ? "wait" : info(code).name;
}

}  // namespace picket::gateway
