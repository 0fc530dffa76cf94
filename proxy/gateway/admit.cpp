#include "proxy/gateway/admit.hpp"

#include "proxy/gateway/hearing.hpp"
#include "proxy/ledger/commands/attempts.hpp"
#include "proxy/ledger/queries/replays.hpp"
#include "proxy/net/budgets.hpp"
#include "proxy/net/random.hpp"
#include "proxy/services/prober.hpp"
#include "proxy/services/slot.hpp"

namespace picket::gateway {
namespace {

std::string_view overload_of(Services& services, const Received& received) {
  const config::Settings& settings = *received.settings;
  if (net::Loop::current().is_stopping()) {
    return "picket is stopping";
  }
  // Lingering attempts have no client, so the limit on connections does not bound them.
  if (services.attempts >= settings.max_connections) {
    return "as many attempts are under way as max_connections allows";
  }
  if (received.intent.has_answer_to_keep() && net::memory.arriving.has_waiters()) {
    return "the spool is full, and so is the memory for answers that it cannot take";
  }
  return Slot(services, settings, received.route(), Slot::Use::call).why_hopeless();
}

/// If its route has as many probes out for retries as it may, this one is left to the background.
Async<std::optional<Refusal>> probe_for_retry(Services& services, http::Pool& pool,
                                              const Route& route, OperationId id,
                                              Duration patience) {
  const std::string group = std::to_string(static_cast<std::uint32_t>(route.id));
  if (const std::scoped_lock lock(services.probes_mutex); !services.probes.try_begin(group)) {
    co_return std::nullopt;
  }
  Prober prober(services, pool);
  const auto probed = co_await prober.probe(id, patience);
  const std::scoped_lock lock(services.probes_mutex);
  services.probes.end(group);
  co_return probed ? std::nullopt : std::optional(probed.error());
}

}  // namespace

Async<Checked<Admission>> seek_admission(Services& services, http::Pool& pool,
                                         const Received& received, http::Exchange& client,
                                         bool may_wait) {
  const Request& request = received.request;
  Applicant applicant{request.route(), *request.caller, received.intent, request.head.method,
                      request.place.path()};
  ledger::Patience patience{may_wait && !request.is_observed ? request.route().wait : Duration{},
                            &client.channel().stream()};
  const net::Instant gives_up_at = net::Clock::now() + patience.span;
  const auto time_left = [gives_up_at] {
    return std::max(std::chrono::ceil<Duration>(gives_up_at - net::Clock::now()), Duration{});
  };

  if (received.intent.step && !received.intent.key) {
    applicant.spare_key = net::random_key();
  }
  if (!received.intent.heard.empty()) {
    const auto failure = co_await report_heard(services.ledger, received);
    if (failure) {
      co_return *failure;
    }
  }
  if (received.intent.key && services.ledger.may_have_old_key(received.intent.key_hash)) {
    auto replay = co_await services.ledger.ask(ledger::find_replay, applicant);
    if (replay && *replay) {
      co_return std::move(**replay);
    }
  }
  applicant.overload = overload_of(services, received);
  applicant.may_probe = patience.span > Duration{};
  while (true) {
    auto admission = co_await services.ledger.ask(ledger::request_admission, applicant, patience);
    if (admission && admission->kind == Admission::Kind::probe) {
      const auto failure = co_await probe_for_retry(services, pool, request.route(),
                                                    admission->ticket.operation, time_left());
      if (failure) {
        co_return *failure;
      }
      applicant.may_probe = false;
    } else if (admission || applicant.overload.empty() ||
               admission.error().code != Code::overloaded ||
               !overload_of(services, received).empty()) {
      co_return admission;
    }
    // After a probe; or the overload has passed, as when it was the write that this one waited for.
    applicant.overload = admission ? overload_of(services, received) : "";
    patience.span = time_left();
  }
}

}  // namespace picket::gateway
