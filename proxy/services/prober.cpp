#include "proxy/services/prober.hpp"

#include <algorithm>

#include "policy/routing/forwarding.hpp"
#include "policy/state/probing.hpp"
#include "proxy/http/fetch.hpp"
#include "proxy/services/arming.hpp"
#include "proxy/services/slot.hpp"

namespace picket {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t largest_answer = 1 * mib;

}  // namespace

Async<Result<Response>> Prober::look(const config::Settings& settings, const Route& route,
                                     const ProbePlan& plan, Duration patience) {
  const auto target = Target::parse(plan.target);
  http::Fetch request{
      .endpoint = settings.endpoint_at(route, target ? target->authority : ""),
      .head = probe_head(route, plan),
      .timeout = {.span = std::min({patience, route.timeout, longest}), .grace = 1s},
      .max_answer = largest_answer,
      .is_one_of_many = true};
  auto answer = co_await http::fetch(pool_, request);
  if (!answer) {
    co_return Error{answer.error().message};
  }
  co_return std::move(*answer);
}

Async<Result<Response>> Prober::look_in_turn(const config::Settings& settings, const Route& route,
                                             const ProbePlan& plan, Duration patience) {
  const net::Instant start = net::Clock::now();
  Slot slot(services_, settings, route, Slot::Use::probe);
  const net::IsWanted always = [] { return true; };
  const std::string_view shortage = co_await slot.wait(std::min(patience, longest) / 2, always);
  if (!shortage.empty()) {
    co_return Error{std::string(shortage)};
  }
  co_return co_await look(settings, route, plan,
                          patience - std::chrono::floor<Duration>(net::Clock::now() - start));
}

Async<Checked<State>> Prober::carry_out(const ledger::ProbeOrder& order, Duration patience) {
  const Operation& operation = order.operation;
  const auto settings = services_.settings.get();
  const Route* const route = route_of(operation, settings->routes);
  const Probe& probe = known(operation.probe);
  ProbeResult result{.ticket = {operation.id, operation.attempts.back().id},
                     .began_at = order.began_at};
  if (route == nullptr) {
    result.evidence.reason = route_is_gone;
  } else {
    const Result<Response> answer = co_await look_in_turn(*settings, *route, probe.plan, patience);
    weigh(*route, probe, answer, result);
  }
  co_return co_await services_.ledger.ask(ledger::report_probe, result);
}

Async<Checked<std::optional<State>>> Prober::probe(OperationId id, Duration patience) {
  const auto order = co_await services_.ledger.ask(ledger::take_probe, id);
  if (!order) {
    co_return order.error();
  }
  if (!order->has_value()) {
    co_return std::nullopt;
  }
  const auto state = co_await carry_out(known(*order), patience);
  if (!state) {
    co_return state.error();
  }
  co_return *state;
}

Async<> Prober::carry_out_in_background(ledger::ProbeOrder order) {
  // If the ledger cannot take the result, the probe just comes due again.
  [[maybe_unused]] const auto state = co_await carry_out(order, longest);
  in_background_.end(probe_group_of(order.operation));
}

Async<> Prober::keep_probing() {
  net::Loop& loop = net::Loop::current();
  loop.spawn(keep_arming(services_));
  while (!loop.is_stopping()) {
    bool may_have_more = in_background_.is_full();
    if (!may_have_more && services_.settings.get()->routes.has_probe()) {
      const ProbesOut out = in_background_;  // which changes while the ledger reads
      const auto due = co_await services_.ledger.ask(ledger::take_due_probes, out);
      may_have_more = due && due->has_more;
      for (std::size_t index = 0; due && index < due->orders.size(); ++index) {
        in_background_.begin(probe_group_of(due->orders[index].operation));
        loop.spawn(carry_out_in_background(due->orders[index]));
      }
    }
    co_await net::sleep({.span = may_have_more ? 50ms : 500ms, .grace = 0s});
  }
}

}  // namespace picket
