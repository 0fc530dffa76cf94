// The calls on the node itself: health, metrics, its description and its dashboard.

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "proxy/api/assets.hpp"
#include "proxy/api/call.hpp"
#include "proxy/ledger/queries/operations.hpp"
#include "proxy/ledger/queries/summary.hpp"
#include "proxy/telemetry/metrics.hpp"

namespace picket::api {
namespace {

Answer health(Call& /*call*/) {
  co_return make_response(200, "application/json", "{\"status\":\"ok\"}\n");
}

Answer readiness(Call& call) {
  if (net::Loop::current().is_stopping()) {
    co_return refuse_while_stopping();
  }
  if (!call.ledger().is_working()) {
    co_return Refusal(Code::ledger_unavailable, "the ledger cannot be written");
  }
  if (call.ledger().is_full()) {
    co_return refuse_for_full_disk();
  }
  // All nodes of a ledger pause together, so a failure here would cut off reads and operators.
  if (const Duration left = call.ledger().pause_left(); left > Duration{}) {
    const Json paused = {{"status", "paused"}, {"paused_for_ms", left.count()}};
    co_return json_response(200, paused);
  }
  co_return co_await health(call);
}

/// Without base paths, which can hold a secret.
Answer origins(Call& call) {
  if (auto refusal = call.input.problem()) {
    co_return *refusal;
  }
  const auto settings = call.services.settings.get();
  const Routes& routes = settings->routes;
  std::set<std::string> origins;
  std::set<std::string> with_steps;
  std::set<std::string> upstreams;
  for (const Route* const route : routes.all()) {
    const std::string origin = route->origin ? route->origin->text() : "";
    if (!origin.empty()) {
      origins.insert(origin);
    }
    if (!origin.empty() && route->step) {
      with_steps.insert(origin);
    }
    if (!route->upstream.host.empty() && route->upstream.server_url() != origin) {
      upstreams.insert(route->upstream.server_url());
    }
  }
  const Json hosts = {{"origins", origins},
                      {"with_steps", with_steps},
                      {"upstreams", upstreams},
                      {"proxy", routes.proxy_url},
                      {"api", routes.api_url}};
  co_return json_response(200, hosts);
}

Answer describe_caller(Call& call) {
  if (auto refusal = call.input.problem()) {
    co_return *refusal;
  }
  const Caller& caller = call.caller;
  const Json view = {{"name", if_any(caller.name)},
                     {"role", spell(caller.role)},
                     {"prefix", if_any(caller.prefix)}};
  co_return json_response(200, view);
}

Answer metrics(Call& call) {
  const Services& services = call.services;
  telemetry::Gauges gauges{.waiters = call.ledger().waiters(),
                           .attempts = services.attempts,
                           .spool_bytes = services.spool_space.disk_bytes,
                           .dropped_log_lines = services.access_log.dropped_lines(),
                           .is_ledger_up = call.ledger().is_working(),
                           .pause_left = call.ledger().pause_left(),
                           .commit_times = call.ledger().commit_times()};
  if (gauges.is_ledger_up) {
    const Done nothing;
    const auto unknown = co_await call.ledger().ask(ledger::count_unknown, nothing);
    gauges.unknown_operations = unknown ? std::optional(*unknown) : std::nullopt;
    // The names of others' pools are not for a secret with a prefix.
    const std::size_t most_pools = call.caller.prefix.empty() ? telemetry::most_pools_named : 0;
    auto tasks = co_await call.ledger().ask(ledger::count_pools, most_pools);
    if (tasks) {
      gauges.pools = std::move(tasks->pools);
      gauges.other_tasks = tasks->rest;
    }
  }
  co_return make_response(200, "text/plain; version=0.0.4; charset=utf-8",
                          services.metrics.expose(gauges));
}

Answer description(Call& /*call*/) {
  co_return make_response(200, "application/json", std::string(asset("openapi.json")));
}

/// The dashboard's file that the path names.
Answer page(Call& call) {
  const std::string name = Target::parse(call.client.request().target)->canonical.substr(1);
  const std::string type = name.empty() ? "html" : name.ends_with(".css") ? "css" : "javascript";
  Response response = make_response(200, "text/" + type + "; charset=utf-8",
                                    std::string(asset(name.empty() ? "index.html" : name)));
  response.head.headers.add(
      "Content-Security-Policy",
      "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
      "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
  response.head.headers.add("Referrer-Policy", "no-referrer");
  co_return response;
}

std::vector<std::string> paths_of_dashboard_parts() {
  std::vector<std::string> paths;
  for (const std::string_view name : asset_names()) {
    if (name.ends_with(".js") || name.ends_with(".css")) {
      paths.push_back("/" + std::string(name));
    }
  }
  return paths;
}

}  // namespace

std::vector<Endpoint> node_endpoints() {
  std::vector<Endpoint> all{
      {"GET", "/healthz", Audience::anyone, health},
      {"GET", "/readyz", Audience::anyone, readiness},
      {"GET", "/metrics", Audience::workers, metrics},
      {"GET", "/v1/origins", Audience::workers, origins},
      {"GET", "/v1/caller", Audience::workers, describe_caller},
      {"GET", "/v1/openapi.json", Audience::workers, description},
      {"GET", "/", Audience::visitors, page},
  };
  static const std::vector<std::string> parts = paths_of_dashboard_parts();
  for (const std::string& path : parts) {
    all.push_back({"GET", path, Audience::visitors, page});
  }
  return all;
}

}  // namespace picket::api
