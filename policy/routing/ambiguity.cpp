#include "policy/routing/ambiguity.hpp"

#include <fmt/core.h>

#include <array>

#include "policy/protocols/protocol.hpp"
#include "policy/routing/credential.hpp"
#include "policy/routing/fingerprint.hpp"
#include "policy/routing/overrides.hpp"

namespace picket {
namespace {

constexpr auto meaningful_headers = std::to_array<std::string_view>(
    {token_header, fence_header, key_header, access_header, "Host", "Content-Length",
     "Content-Type", "Content-Encoding", "Destination"});

bool acts_on(const Route& route, std::string_view name) {
  const auto is_it = [&](std::string_view other) { return iequals(name, other); };
  return is_one_of(name, meaningful_headers) || is_override_header(name) ||
         adds_to_credential(name) || is_credential_header(name) || is_choosing_header(name) ||
         is_it(route.forward_key.value_or("")) ||
         std::ranges::any_of(route.fingerprint_headers, is_it) ||
         std::ranges::any_of(route.templates(),
                             [&](const Template* each) { return each->uses_header(name); });
}

std::optional<Refusal> check_tunnel(const Request& request) {
  const Route& route = request.route();
  if (request.asks_for_websocket() && route.token != TokenRule::off &&
      (route.is_fenced() || request.has_token() || request.head.headers.has(fence_header))) {
    return Refusal(
        Code::bad_request,
        "a WebSocket cannot stand behind a fence, as the writes inside it could not be checked");
  }
  return std::nullopt;
}

}  // namespace

std::optional<Refusal> check_unambiguous(const Request& request, const Routes& routes) {
  for (const std::string_view name : request.head.headers.list("Connection")) {
    if (acts_on(request.route(), name) || routes.has([&](const Route& route) {
          return route.when && route.when->uses_header(name);
        })) {
      return Refusal(
          Code::bad_request,
          fmt::format("the Connection header names {}, which picket acts on", quote(name)));
    }
  }
  if (auto refusal = check_tunnel(request)) {
    return refusal;
  }
  for (const Protocol* const each : protocols()) {
    if (auto refusal = each->check(request, routes)) {
      return refusal;
    }
  }
  return check_overrides(request, routes);
}

std::optional<Refusal> check_confined(const Request& request, const Routes& routes) {
  const auto needs_secret = [](const Route& route) { return route.access == Access::required; };
  if (auto refusal = check_unambiguous(request.place); refusal && routes.has(needs_secret)) {
    return refusal;
  }
  const bool escapes_root = request.place.target.escapes_root ||
                            (request.destination && request.destination->escapes_root);
  if (escapes_root && !request.route().upstream.base_path.empty()) {
    return Refusal(Code::bad_request, "the path climbs out of the upstream's base path");
  }
  if (request.destination &&
      request.other_places.back().route->upstream.url() != request.route().upstream.url()) {
    return Refusal(Code::bad_request, "the Destination is on another upstream");
  }
  return std::nullopt;
}

std::optional<Refusal> check_unambiguous(const Place& place) {
  if (place.gap) {
    return place.gap->refusal(Code::bad_request, "the request's route cannot be told");
  }
  if (place.target.is_ambiguous && !place.is_verbatim) {
    return Refusal(Code::bad_request,
                   "the path has \"..\" after a repeated or encoded slash, which servers resolve "
                   "in different ways");
  }
  if (place.has_other_reading) {
    return Refusal(Code::bad_request,
                   "the path has a ; or a \\, by which some servers would take it for another "
                   "path; leave it out, or send it as %3B or %5C");
  }
  return std::nullopt;
}

}  // namespace picket
