// A file's routes as a whole: [defaults], each [[route]] and each [[origin]].

#include "proxy/config/route_settings.hpp"
#include "proxy/config/url.hpp"

namespace picket::config {
namespace {

void number_routes(Routes& routes, std::uint32_t& next) {
  routes.defaults.id = RouteId{next++};
  for (Route& route : routes.listed) {
    route.id = RouteId{next++};
  }
  for (Routes& origin : routes.origins) {
    origin.token_in_path = routes.token_in_path;
    number_routes(origin, next);
  }
}

}  // namespace

std::vector<const Field*> route_tables(const Field& top) {
  std::vector<const Field*> tables;
  const auto add = [&](const Field& defaults, const Field& owner) {
    tables.push_back(&defaults);
    if (const Field* const listed = owner.find("route")) {
      std::ranges::transform(listed->elements(), std::back_inserter(tables),
                             [](const Field& table) { return &table; });
    }
  };
  add(top.require("defaults"), top);
  if (const Field* const origins = top.find("origin")) {
    for (const Field& origin : origins->elements()) {
      add(origin, origin);
    }
  }
  return tables;
}

Routes read_routes(const Field& top) {
  Field defaults = top.require("defaults");
  check_names_in_defaults(defaults);
  const Field* const upstream = top.find("upstream");
  if (upstream != nullptr) {
    upstream->accept(parse_server_url(upstream->text()));
  }
  if (defaults.find("upstream") == nullptr && upstream != nullptr) {
    defaults.put(*upstream);
  }
  Routes routes;
  if (const Field* const token_in_path = top.find("token_in_path")) {
    routes.token_in_path = token_in_path->boolean();
  }
  read_route_settings(defaults, routes.defaults);
  if (const Field* const origins = top.find("origin")) {
    routes.origins = read_origins(*origins, defaults);
  }
  if (defaults.find("upstream") == nullptr && routes.origins.empty()) {
    top.fail(
        R"(there is no upstream: give --upstream URL, or upstream = "URL" above the file's first table, or an [[origin]] or a --preset)");
  }
  if (const Field* const listed = top.find("route")) {
    for (const Field& table : listed->elements()) {
      routes.listed.push_back(read_route(table, defaults));
    }
  }
  std::uint32_t next_id = 0;
  number_routes(routes, next_id);
  return routes;
}

}  // namespace picket::config
