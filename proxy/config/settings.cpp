#include "proxy/config/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "proxy/config/environment.hpp"
#include "proxy/config/field.hpp"
#include "proxy/config/presets.hpp"
#include "proxy/config/route_settings.hpp"
#include "proxy/config/warnings.hpp"
#include "proxy/ledger/open.hpp"

namespace picket::config {
namespace {

std::string read_ledger(const Field& field) {
  if (ledger::is_url(field.text())) {
    if (const auto error = ledger::check_url(field.text())) {
      field.fail(error->message);
    }
    return field.text();
  }
  if (field.text().find("://") != std::string::npos ||
      field.text().find("password=") != std::string::npos ||
      cut(field.text(), ':').second.find('@') != std::string::npos) {
    field.fail("must be the path of a SQLite file, or a postgresql:// URL");
  }
  return field.path();
}

std::string read_access_log(const Field& field) {
  return field.text() == "-" || field.text() == "off" ? field.text() : field.path().string();
}

Secret read_secret(const Field& table) {
  constexpr std::size_t shortest = 16;
  table.allow_only({"name", "value", "role", "prefix"});
  const Field& name = table.require("name");
  const Field& value = table.require("value");
  Secret secret{.caller = {.name = name.accept(FenceName::parse(name.text())).text,
                           .role = table.require("role").word<Role>()},
                .digest = sha256(value.text())};
  if (value.text().size() < shortest || has_control(value.text()) ||
      trim(value.text()) != value.text()) {
    value.fail(
        fmt::format("must have at least {} characters, no line break and no space at either "
                    "end; `openssl rand -hex 24` makes one",
                    shortest));
  }
  if (const Field* const prefix = table.find("prefix")) {
    secret.caller.prefix = prefix->accept(FenceName::parse(prefix->text())).text;
  }
  return secret;
}

void read_secrets(Settings& settings, const Field& list) {
  for (const Field& table : list.elements()) {
    Secret secret = read_secret(table);
    for (const Secret& other : settings.secrets) {
      if (other.digest == secret.digest || other.caller.name == secret.caller.name) {
        table.fail(
            fmt::format("has the same name or value as the secret {}", quote(other.caller.name)));
      }
    }
    settings.secrets.push_back(std::move(secret));
  }
}

void read_tls(Settings& settings, const Field& table) {
  table.allow_only({"cert", "key"});
  settings.tls = table.accept(
      net::TlsContext::for_server(table.require("cert").path(), table.require("key").path()));
}

std::size_t read_count(const Field& field) {
  return static_cast<std::size_t>(field.integer(1, 1'000'000));
}

using S = Settings&;
using F = const Field&;

constexpr auto top_level = std::to_array<Setting<Settings>>({
    {"listen", [](S s, F f) { s.listen = f.accept(net::Address::parse(f.text())); }},
    {"api_listen", [](S s, F f) { s.api_listen = f.accept(net::Address::parse(f.text())); }},
    {"ledger", [](S s, F f) { s.ledger = read_ledger(f); }},
    {"access_log", [](S s, F f) { s.access_log = read_access_log(f); }},
    {"threads", [](S s, F f) { s.threads = static_cast<std::size_t>(f.integer(1, 256)); }},
    {"spool_dir", [](S s, F f) { s.spool_dir = f.path(); }},
    {"max_spool", [](S s, F f) { s.max_spool = f.size(); }},
    {"max_connections", [](S s, F f) { s.max_connections = read_count(f); }},
    {"max_waiters", [](S s, F f) { s.limits.max_waiters = read_count(f); }},
    {"max_events", [](S s, F f) { s.limits.max_events = f.integer(1, 10'000'000); }},
    {"keep_finished", [](S s, F f) { s.limits.keep_finished = f.duration(); }},
    {"tls", read_tls},
    {"secret", read_secrets},
});

/// The file with the flags laid over it, and its presets spelled out.
Field gather(const Sources& sources) {
  Field top = sources.file ? read_toml_file(*sources.file) : Field{.where = "picket"};
  Field defaults = top.find("defaults") != nullptr ? *top.find("defaults")
                                                   : Field{.name = "defaults", .where = top.where};
  for (const auto& [flag, value] : sources.flags) {
    Field field{.kind = Field::Kind::string, .name = flag, .where = "--" + flag, .string = value};
    if (flag == "preset") {
      add_preset_origins(top, field);
      continue;
    }
    std::ranges::replace(field.name, '-', '_');
    const bool is_route_setting =
        flag == "fence" || flag == "access" || defaults.find(field.name) != nullptr;
    (is_route_setting ? defaults : top).put(std::move(field));
  }
  top.put(std::move(defaults));
  expand_presets(top);
  return top;
}

/// Nothing is open to the network by accident.
void check_exposure(const Settings& settings, const Field& top) {
  const Field& defaults = top.require("defaults");
  if (!settings.listen.is_loopback() && defaults.find("access") == nullptr) {
    top.require("listen").fail(
        R"(a listener beyond loopback must be told who may use it: give --access, or set access = "open" or "required" in [defaults])");
  }
  const std::vector<const Field*> tables = route_tables(top);
  for (const Route* const route : settings.routes.all()) {
    const Field& table = *tables.at(static_cast<std::size_t>(route->id));
    if (route->lends() && route->access == Access::open && !settings.listen.is_loopback()) {
      // An origin's route may have inherited them, and then it has opened the access itself.
      table.require(table.find("set_headers") != nullptr ? "set_headers" : "access")
          .fail(
              R"(a proxy beyond loopback would lend this to anyone: the route needs access = "required")");
    }
  }
  if (!settings.secrets.empty()) {
    return;
  }
  if (!settings.api_listen.is_loopback()) {
    top.require("api_listen")
        .fail("with no [[secret]] any caller may claim tasks, so the API must listen on loopback");
  }
  for (const Field* const table : tables) {
    if (const Field* const access = table->find("access");
        access != nullptr && access->word<Access>() == Access::required) {
      access->fail("there is no [[secret]] that a client could send");
    }
  }
}

/// /tmp is often in memory, which is what spooling is there to spare.
std::filesystem::path usual_spool_dir() {
  if (const std::string chosen = own_variable("TMPDIR"); !chosen.empty()) {
    return chosen;
  }
  return ::access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

net::TlsContext tls_for(const Route& route, const Field& top) {
  net::TlsContext context = top.accept(net::TlsContext::for_client(route.ca_file));
  if (const auto& own = route.client_tls) {
    if (const auto error = context.identify(own->cert, own->key)) {
      top.fail(error->message);
    }
  }
  return context;
}

/// Routes that trust the same CAs and show the same certificate share a context, and so their
/// connections.
std::vector<http::Endpoint> endpoints_of(const Routes& routes, const Field& top) {
  std::vector<http::Endpoint> endpoints;
  std::map<std::pair<std::string, std::string>, net::TlsContext> contexts;
  for (const Route* const route : routes.all()) {
    endpoints.push_back({.address = {route->upstream.host, route->upstream.port},
                         .reuses_connections = route->reuse_connections});
    if (route->upstream.is_tls) {
      const std::pair files(route->ca_file, route->client_tls.value_or(ClientTls{}).cert);
      if (!contexts.contains(files)) {
        contexts.emplace(files, tls_for(*route, top));
      }
      endpoints.back().tls = contexts.at(files);
    }
  }
  return endpoints;
}

/// A route's id can change at a reload, so its count goes by its origin, its path, its methods, its
/// upstream, and its rank among the routes that share those.
std::vector<Loads> loads_of(const Routes& routes) {
  std::vector<Loads> loads;
  std::map<std::string, int> ranks;
  std::set<std::string> upstreams;
  for (const Route* const route : routes.all()) {
    const std::string upstream = net::Address{route->upstream.host, route->upstream.port}.text();
    const std::string name = fmt::format("{} {} {} {}", route->origin ? route->origin->text() : "",
                                         route->name(), fmt::join(route->methods, ","), upstream);
    loads.push_back(Loads::named(fmt::format("{} {}", name, ranks[name]++), upstream));
    if (!route->upstream.host.empty()) {
      upstreams.insert(upstream);
    }
  }
  for (Loads& each : loads) {
    each.has_rivals = upstreams.size() > 1;
  }
  return loads;
}

}  // namespace

http::Endpoint Settings::endpoint_at(const Route& route, std::string_view authority) const {
  http::Endpoint found = endpoint(route);
  if (route.upstream.is_captured) {
    found.address.host = known(route.origin).host(authority);
  }
  return found;
}

std::shared_ptr<const Settings> load(const Sources& sources) {
  const Field top = gather(sources);
  top.allow_only(
      names_of(top_level, {"upstream", "token_in_path", "defaults", "route", "origin", "preset"}));
  auto settings = std::make_shared<Settings>();
  settings->ledger = top.folder / settings->ledger;
  settings->spool_dir = usual_spool_dir();
  read_settings(top_level, top, *settings);
  settings->routes = read_routes(top);
  settings->warnings = check_for_slips(top, settings->routes);
  settings->limits.pause = settings->routes.longest_finite_settle();
  check_exposure(*settings, top);
  settings->endpoints = endpoints_of(settings->routes, top);
  settings->loads = loads_of(settings->routes);
  return settings;
}

}  // namespace picket::config
