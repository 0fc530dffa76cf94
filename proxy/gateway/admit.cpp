#include "proxy/gateway/admit.hpp"

#include "proxy/ledger/commands/attempts.hpp"
#include "proxy/services/prober.hpp"

namespace picket::gateway {
namespace {

/// Beyond so many probes for retries at a time, a retry leaves it to the background.
constexpr std::size_t most_probes = 32;

std::string_view overload_of(const Services& services, const config::Settings& settings) {
  if (net::Loop::current().is_stopping()) {
    return "picket is stopping";
  }
  // Lingering attempts have no client, so the limit on connections does not bound them.
  const bool is_full = services.attempts >= settings.max_connections;
  return is_full ? "as many attempts are under way as max_connections allows" : "";
}

}  // namespace

Async<Checked<Admission>> seek_admission(Services& services, http::Pool& pool,
                                         const Received& received, http::Exchange& client) {
  const Request& request = received.request;
  Applicant applicant{request.route(), *request.caller, received.intent, request.head.method,
                      request.place.path()};
  ledger::Patience patience{request.is_observed ? Duration{} : request.route().wait,
                            &client.channel().stream()};
  const net::Instant gives_up_at = net::Clock::now() + patience.span;
  const auto time_left = [gives_up_at] {
    return std::max(std::chrono::ceil<Duration>(gives_up_at - net::Clock::now()), Duration{});
  };

  applicant.overload = overload_of(services, *received.settings);
  applicant.may_probe = patience.span > Duration{} && services.probes < most_probes;
  auto admission = co_await services.ledger.ask(ledger::request_admission, applicant, patience);
  if (!admission || admission->kind != Admission::Kind::probe) {
    co_return admission;
  }

  ++services.probes;
  Prober prober(services, pool);
  const auto probed = co_await prober.probe(admission->ticket.operation, time_left());
  --services.probes;
  if (!probed) {
    co_return probed.error();
  }
  applicant.overload = overload_of(services, *received.settings);
  applicant.may_probe = false;
  patience.span = time_left();
  co_return co_await services.ledger.ask(ledger::request_admission, applicant, patience);
}

}  // namespace picket::gateway
