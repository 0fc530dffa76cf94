// The settings of one route.

#include "proxy/config/route_settings.hpp"

#include <fmt/core.h>

#include <array>

#include "policy/message/message.hpp"
#include "policy/protocols/protocol.hpp"
#include "policy/routing/request.hpp"
#include "proxy/config/url.hpp"
#include "proxy/net/tls.hpp"

namespace picket::config {
namespace {

/// An empty one takes back what [defaults] has set.
std::optional<Template> optional_template(const Route& route, const Field& field, TemplateUse use) {
  return field.text().empty() ? std::nullopt : std::optional(read_template(route, field, use));
}

std::string header_name(const Field& field) {
  if (!is_http_token(field.text())) {
    field.fail(fmt::format("{} is not a header's name", quote(field.text())));
  }
  return field.text();
}

std::optional<std::string> read_forward_key(const Field& field) {
  constexpr auto taken = std::to_array<std::string_view>(
      {"Host", "Content-Length", "Expect", token_header, fence_header});
  if (field.kind == Field::Kind::boolean) {
    return field.boolean() ? std::optional(std::string(key_header)) : std::nullopt;
  }
  if (field.text() == "false" || is_hop_by_hop(field.text()) || is_one_of(field.text(), taken)) {
    field.fail("must be false, without quotes, or a header that has no other use");
  }
  return header_name(field);
}

template <class Read>
auto list_of(const Field& field, Read read) {
  std::vector<decltype(read(field))> values;
  for (const Field& element : field.elements()) {
    values.push_back(read(element));
  }
  return values;
}

JsonPointer read_pointer(const Field& field) {
  if (field.text().empty()) {
    field.fail("an empty pointer would leave out the whole body");
  }
  return field.accept(JsonPointer::parse(field.text()));
}

Duration positive(const Field& field) {
  if (field.duration() == Duration{}) {
    field.fail("must be more than zero");
  }
  return field.duration();
}

std::uint64_t size_up_to(std::uint64_t largest, const Field& field) {
  if (field.size() > largest) {
    field.fail("must be at most " + format_size(largest));
  }
  return field.size();
}

void read_set_headers(Route& route, const Field& table) {
  route.set_headers = read_headers(table);
  for (const Field& header : table.members()) {
    if (route.set_headers.repeats(header.name)) {
      header.fail("is set twice");
    }
    if (iequals(header.name, route.forward_key.value_or(""))) {
      header.fail("carries each write's key, so it cannot be the same for all");
    }
  }
}

/// It comes first, so that what the user has set overrides the protocol's defaults.
void read_protocol(Route& route, const Field& field) {
  route.protocol = field.accept(find_protocol(field.string));
  route.protocol->set_defaults(route);
}

void read_ca_file(Route& route, const Field& field) {
  route.ca_file = field.path();
  if (const auto error = net::TlsContext::check_ca_file(route.ca_file)) {
    field.fail(error->message);
  }
}

/// `false` takes back what [defaults] has set.
void read_client_tls(Route& route, const Field& table) {
  if (table.is_false()) {
    return;
  }
  table.allow_only({"cert", "key"});
  route.client_tls = {table.require("cert").path(), table.require("key").path()};
  table.accept(net::TlsContext::for_server(route.client_tls->cert, route.client_tls->key));
}

std::optional<std::size_t> limit_or_false(const Field& field) {
  if (field.is_false()) {
    return std::nullopt;
  }
  return static_cast<std::size_t>(field.integer(1, 1'000'000));
}

using R = Route&;
using F = const Field&;

constexpr auto route_settings = std::to_array<Setting<Route>>({
    {"protocol", read_protocol},
    {"mode", [](R r, F f) { r.mode = f.word<Mode>(); }},
    {"ca_file", read_ca_file},
    {"upstream", [](R r, F f) { r.upstream = f.accept(parse_server_url(f.text())); }},
    {"client_tls", read_client_tls},
    {"max_in_flight", [](R r, F f) { r.max_in_flight = limit_or_false(f); }},
    {"reuse_connections", [](R r, F f) { r.reuse_connections = f.boolean(); }},
    {"host", [](R r, F f) { r.host = f.word<HostRule>(); }},
    {"access", [](R r, F f) { r.access = f.word<Access>(); }},
    {"refusal", read_refusal_shape},
    {"encoded_slash", [](R r, F f) { r.encoded_slash = f.word<EncodedSlash>(); }},
    {"token", [](R r, F f) { r.token = f.word<TokenRule>(); }},
    {"fence", [](R r, F f) { r.fence = optional_template(r, f, {}); }},
    {"key", [](R r, F f) { r.key = f.word<KeyRule>(); }},
    {"key_from", [](R r, F f) { r.key_from = optional_template(r, f, {.may_use_fence = true}); }},
    {"scope", [](R r, F f) { r.scope = optional_template(r, f, {.is_stored = false}); }},
    {"credential", [](R r, F f) { r.credential = optional_template(r, f, {.is_stored = false}); }},
    {"forward_key", [](R r, F f) { r.forward_key = read_forward_key(f); }},
    {"replay_to", [](R r, F f) { r.replay_to = f.word<ReplayTo>(); }},
    {"ignore_fields", [](R r, F f) { r.ignore_fields = list_of(f, read_pointer); }},
    {"fingerprint_headers", [](R r, F f) { r.fingerprint_headers = list_of(f, header_name); }},
    {"step", [](R r, F f) { r.step = optional_template(r, f, {}); }},
    {"on_reworded", [](R r, F f) { r.on_reworded = f.word<OnReworded>(); }},
    {"max_per_task", [](R r, F f) { r.max_per_task = limit_or_false(f); }},
    {"record", [](R r, F f) { r.records_reads = f.boolean(); }},
    {"outcome", read_outcomes},
    {"not_applied_on", [](R r, F f) { r.not_applied_on = {list_of(f, read_status)}; }},
    {"unknown_on", [](R r, F f) { r.unknown_on = {list_of(f, read_status)}; }},
    {"on_unknown", [](R r, F f) { r.on_unknown = f.word<OnUnknown>(); }},
    {"resend_within", [](R r, F f) { r.resend_within = f.is_false() ? forever : positive(f); }},
    {"probe", read_probe},
    {"wait", [](R r, F f) { r.wait = f.duration(); }},
    {"timeout", [](R r, F f) { r.timeout = positive(f); }},
    {"linger", [](R r, F f) { r.linger = f.duration(); }},
    {"settle", [](R r, F f) { r.settle = f.string == "never" ? forever : f.duration(); }},
    {"keep_response", [](R r, F f) { r.keep_response = f.duration(); r.is_keep_response_set = true; }},
    {"keep_key", [](R r, F f) { r.keep_key = positive(f); }},
    {"max_body", [](R r, F f) { r.max_body = f.size(); }},
    {"max_recorded", [](R r, F f) { r.max_recorded = size_up_to(256 * mib, f); }},
    {"keep_request", [](R r, F f) { r.keep_request = size_up_to(1 * mib, f); }},
});

/// These would be a hazard in [defaults], which serve all that no route has foreseen.
constexpr auto own_settings = std::to_array<Setting<Route>>({
    {"read", [](R r, F f) { r.only_reads = f.boolean(); }},
    {"write", [](R r, F f) { r.writes_by_get = f.boolean(); }},
    {"when", read_when},
    {"set_headers", read_set_headers},
});

std::vector<std::string> read_methods(const Field& field) {
  if (field.elements().empty()) {
    field.fail("an empty list would match nothing; leave it out for all methods");
  }
  return list_of(field, [](const Field& method) {
    if (!is_http_token(method.text()) || method.text() == "*") {
      method.fail(fmt::format("{} is not a method", quote(method.text())));
    }
    return method.text();
  });
}

}  // namespace

std::vector<std::string_view> route_setting_names(std::initializer_list<std::string_view> others) {
  std::vector<std::string_view> names = names_of(route_settings, others);
  std::ranges::copy(names_of(own_settings), std::back_inserter(names));
  return names;
}

void check_names_in_defaults(const Field& defaults) {
  for (const auto& setting : own_settings) {
    if (const Field* const field = defaults.find(setting.name)) {
      field->fail("belongs in a [[route]], as [defaults] also serve each path that no route names");
    }
  }
  defaults.allow_only(names_of(route_settings));
}

void read_route_settings(const Field& table, Route& route) {
  read_settings(route_settings, table, route);
  read_settings(own_settings, table, route);
}

Route read_route(const Field& table, const Field& inherited, Route route) {
  table.allow_only(route_setting_names({"path", "methods", "preset"}));
  const Field& path = table.require("path");
  route.path = path.accept(PathPattern::parse(path.text()));
  if (const Field* const methods = table.find("methods")) {
    route.methods = read_methods(*methods);
  }
  read_route_settings(overlaid(inherited, table), route);
  if (route.upstream.host.empty() && !route.origin) {
    table.fail("has no upstream, and there is no top-level one");
  }
  return route;
}

}  // namespace picket::config
