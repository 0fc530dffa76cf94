#include "proxy/services/prober.hpp"

#include <algorithm>

#include "policy/state/probing.hpp"
#include "proxy/http/fetch.hpp"

namespace picket {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_in_background = 8;
constexpr std::uint64_t largest_answer = 1 * mib;

/// Of the probe's headers only the type is kept: the rest are for picket's credential.
std::shared_ptr<const Response> reply_from(const Response& answer) {
  return std::make_shared<const Response>(make_response(
      200, answer.head.headers.get("Content-Type").value_or("application/octet-stream"),
      answer.body));
}

}  // namespace

Async<Result<Response>> Prober::look(const config::Settings& settings, const Route& route,
                                     const ProbePlan& plan, Duration patience) {
  http::Fetch request{
      .endpoint = settings.endpoint(route),
      .head = {.method = "GET",
               .target = route.upstream.base_path + plan.target,
               .headers = known(route.probe).headers},
      .timeout = {.span = std::min({patience, route.timeout, longest}), .grace = 1s},
      .max_answer = largest_answer};
  Headers& headers = request.head.headers;
  if (!headers.has("Host")) {
    headers.add("Host", route.upstream.authority);
  }
  if (!headers.has("User-Agent")) {
    headers.add("User-Agent", "picket-probe");
  }
  headers.set("Accept-Encoding", "identity");
  headers.set("Cache-Control", "no-cache");
  auto answer = co_await http::fetch(pool_, request);
  if (!answer) {
    co_return Error{answer.error().message};
  }
  co_return std::move(*answer);
}

Async<Checked<State>> Prober::carry_out(const ledger::ProbeOrder& order, Duration patience) {
  const Operation& operation = order.operation;
  const auto settings = services_.settings.get();
  const Route* const route = route_of(operation, settings->routes);
  const Probe& probe = known(operation.probe);
  ProbeResult result{.ticket = {operation.id, operation.attempts.back().id},
                     .began_at = order.began_at};
  if (route == nullptr) {
    result.evidence.reason = "no route has this path, this upstream and a probe any more";
  } else {
    const Result<Response> answer = co_await look(*settings, *route, probe.plan, patience);
    result.evidence = weigh(probe, answer);
    result.trusts_absence = known(route->probe).trust_absence;
    if (result.evidence.proof == Proof::applied && known(route->probe).reply) {
      result.reply = reply_from(*answer);
    }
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
  ++in_background_;
  // If the ledger cannot take the result, the probe just comes due again.
  [[maybe_unused]] const auto state = co_await carry_out(order, longest);
  --in_background_;
}

Async<> Prober::keep_probing() {
  net::Loop& loop = net::Loop::current();
  while (!loop.is_stopping()) {
    const std::size_t room = most_in_background - in_background_;
    bool may_have_more = room == 0;
    if (room > 0 && services_.settings.get()->routes.has_probe()) {
      const auto orders = co_await services_.ledger.ask(ledger::take_due_probes, room);
      may_have_more = orders && orders->size() == room;
      for (std::size_t index = 0; orders && index < orders->size(); ++index) {
        loop.spawn(carry_out_in_background((*orders)[index]));
      }
    }
    co_await net::sleep({.span = may_have_more ? 50ms : 500ms, .grace = 0s});
  }
}

}  // namespace picket
