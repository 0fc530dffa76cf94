// [[origin]] and [[origin.route]].

#include <fmt/core.h>

#include "policy/routing/local.hpp"
#include "proxy/config/route_settings.hpp"

namespace picket::config {
namespace {

/// What [defaults] say about the node's own upstream and its fences does not hold for an origin.
Field settings_of(const Field& origin, Field defaults) {
  const Field* const probe = defaults.find("probe");
  if (probe != nullptr && probe->kind == Field::Kind::table && probe->find("headers") != nullptr &&
      origin.find("probe") == nullptr) {
    origin.fail(
        "it would be sent the headers of the probe in [defaults]; give it probe = false, or a "
        "probe of its own");
  }
  defaults.remove("upstream");
  defaults.remove("fence");
  defaults.put(origin.text_member("token", "claim"));
  defaults.put(origin.text_member("host", "preserve"));
  return overlaid(std::move(defaults), origin);
}

/// These would promise what only an HTTP server can give.
void check_stdio_settings(const Field& table) {
  for (const std::string_view name : {"upstream", "set_headers", "probe", "max_in_flight"}) {
    if (const Field* const field = table.find(name); field != nullptr && !field->is_false()) {
      field->fail("has no meaning for a stdio server");
    }
  }
  if (const Field* const field = table.find("protocol");
      field != nullptr && field->string != "mcp") {
    field->fail(R"(is always "mcp" for a stdio server)");
  }
}

/// Its calls have a claim under `picket run`, and may be made under none.
Field settings_of_stdio(const Field& origin, Field defaults) {
  check_stdio_settings(origin);
  for (const std::string_view name : {"upstream", "fence", "token", "probe"}) {
    defaults.remove(name);
  }
  defaults.put(origin.text_member("protocol", "mcp"));
  return overlaid(std::move(defaults), origin);
}

/// Whoever owns a name that fits the capture must not be sent a credential.
void check_captured_upstream(const Route& route, const Field& settings) {
  if (!route.upstream.is_captured) {
    return;
  }
  constexpr std::string_view problem =
      "would go to any host that fits the url's capture, so the origin needs an upstream";
  if (route.lends()) {
    settings.require("set_headers").fail(problem);
  }
  if (route.probe && route.probe->headers.size() > 0) {
    settings.require("probe").require("headers").fail(problem);
  }
  if (route.host != HostRule::preserve) {
    settings.require("host").fail("has no meaning where the request's host is the upstream");
  }
}

Route read_origin_route(Field table, const Field& inherited, const Route& origin) {
  if (is_local(known(origin.origin))) {
    check_stdio_settings(table);
  }
  if (table.find("path") == nullptr) {
    table.put(table.text_member("path", "/{rest...}"));
  }
  Route route =
      read_route(table, inherited, {.origin = origin.origin, .upstream = origin.upstream});
  if (route.path.captures(known(origin.origin).capture())) {
    table.require("path").fail("has a capture with the name of the url's");
  }
  const bool has_other_server = route.upstream.server_url() != origin.upstream.server_url();
  // A credential is lent to the server that it was given for.
  if (has_other_server && table.find("set_headers") == nullptr) {
    route.set_headers = {};
  }
  if (has_other_server && table.find("probe") == nullptr && route.probe &&
      route.probe->headers.size() > 0) {
    table.fail("its upstream would be sent the headers of the origin's probe; give it its own");
  }
  check_captured_upstream(route, overlaid(inherited, table));
  return route;
}

Routes read_origin(const Field& table, const Field& defaults) {
  table.allow_only(route_setting_names({"url", "route", "preset"}));
  if (const Field* const when = table.find("when")) {
    when->fail("belongs in an [[origin.route]]");
  }
  const Field& url_field = table.require("url");
  const OriginUrl url = url_field.accept(OriginUrl::parse(trim(url_field.text())));
  if (url.capture() == "path" || url.capture() == "fence" || url.capture() == "body") {
    url_field.fail(fmt::format("a capture cannot be called {}, which is taken", url.capture()));
  }
  if (url.text() == command_origin) {
    url_field.fail("picket once takes its settings from [defaults]");
  }
  const Field settings =
      is_local(url) ? settings_of_stdio(table, defaults) : settings_of(table, defaults);
  Routes routes{.defaults = {.origin = url,
                             .upstream = {.is_tls = url.is_tls(),
                                          .host = url.host(),
                                          .port = url.port(),
                                          .authority = url.authority(),
                                          .is_captured = !url.capture().empty()}}};
  read_route_settings(settings, routes.defaults);
  check_captured_upstream(routes.defaults, settings);
  if (const Field* const listed = table.find("route")) {
    for (const Field& each : listed->elements()) {
      routes.listed.push_back(read_origin_route(each, settings, routes.defaults));
    }
  }
  return routes;
}

}  // namespace

std::vector<Routes> read_origins(const Field& list, const Field& defaults) {
  std::vector<Routes> origins;
  for (const Field& table : list.elements()) {
    Routes routes = read_origin(table, defaults);
    for (const Routes& other : origins) {
      if (known(other.defaults.origin).has_same_servers(known(routes.defaults.origin))) {
        table.require("url").fail(
            fmt::format("an earlier origin, {}, has this {}", known(other.defaults.origin).text(),
                        is_local(known(other.defaults.origin)) ? "name" : "host and port"));
      }
    }
    origins.push_back(std::move(routes));
  }
  return origins;
}

}  // namespace picket::config
