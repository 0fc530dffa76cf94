#include "policy/routing/lending.hpp"

#include <algorithm>
#include <array>

#include "policy/routing/ambiguity.hpp"
#include "policy/routing/overrides.hpp"

namespace picket {
namespace {

/// A shorter value is no secret, and is in any text by chance.
constexpr std::size_t shortest_secret = 6;

Refusal forbid(std::string cause) {
  Refusal refusal(Code::forbidden, "this path lends a credential, so " + std::move(cause));
  refusal.advice = "Nothing was forwarded.";
  return refusal;
}

/// The server answers these with the request's own headers.
bool is_echoed(std::string_view method) {
  return iequals(method, "TRACE") || iequals(method, "TRACK");
}

/// Whether the route matches in one way if %2F separates segments, and in another if it does not.
bool has_ambiguous_slash(const Place& place) {
  const auto encoded = place.target.with_encoded_slashes();
  const PathPattern& pattern = place.route->path;
  return encoded && !place.is_verbatim && !place.has_slash_as_data() &&
         pattern.match(place.target.canonical) != pattern.match(*encoded, true);
}

std::optional<Refusal> check_target(const Place& place) {
  const auto refuse = [](std::string_view what) {
    return Refusal(Code::bad_request,
                   "this path lends a credential, so it must not have " + std::string(what));
  };
  if (place.target.has_dot_segment()) {
    return refuse("dot segments");
  }
  // A URL parser takes what follows for a host, and only the rest for the path.
  if (place.target.decoded.starts_with("//") || place.target.decoded.starts_with("/\\")) {
    return refuse("two slashes at its start");
  }
  if (has_ambiguous_slash(place)) {
    return refuse("a %2F, which servers read in different ways");
  }
  return check_unambiguous(place);
}

/// Any page in a browser on this machine can reach loopback, also under a name of its own.
std::optional<Refusal> check_is_local(const Request& request) {
  const Upstream& upstream = request.route().upstream;
  const Headers& headers = request.head.headers;
  const std::string_view host = headers.get("Host").value_or("localhost");
  // A client that has picket for its proxy names the upstream.
  const bool names_upstream =
      !request.place.target.authority.empty() && host_name(host) == host_name(upstream.authority);
  if (!is_loopback_host(host) && !names_upstream && request.origin.empty()) {
    return forbid("without a secret it answers to loopback hosts only");
  }
  if (has_foreign_origin(headers, host)) {
    return forbid("without a secret it takes no requests from other origins");
  }
  // An image or a link has no Origin.
  if (is_one_of(headers.get("Sec-Fetch-Site").value_or(""),
                std::to_array<std::string_view>({"cross-site", "same-site"}))) {
    return forbid("without a secret it takes no requests from other sites' pages");
  }
  return std::nullopt;
}

}  // namespace

std::optional<Refusal> check_borrower(const Request& request, const Routes& routes) {
  const Route& route = request.route();
  if (is_echoed(request.head.method) || std::ranges::any_of(method_overrides(request), is_echoed)) {
    return forbid("it takes no TRACE");
  }
  if (auto refusal = route.access == Access::open ? check_is_local(request) : std::nullopt) {
    return refusal;
  }
  if (auto refusal = check_target(request.place)) {
    return refusal;
  }
  for (const Place& place : request.other_places) {
    if (place.route->set_headers != route.set_headers) {
      return forbid("it cannot act on a path that does not lend the same");
    }
    if (auto refusal = check_target(place)) {
      return refusal;
    }
  }
  return check_overrides(request, routes);
}

std::string without_values(std::string text, const Headers& lent) {
  for (std::size_t index = 0; index < lent.size(); ++index) {
    // The secret comes last, after a scheme such as Bearer.
    const std::string_view value = lent[index].value;
    const std::string_view secret = value.substr(value.rfind(' ') + 1);
    for (std::size_t at = 0;
         secret.size() >= shortest_secret && (at = text.find(secret, at)) != std::string::npos;
         at += secret.size()) {
      text.replace(at, secret.size(), secret.size(), '*');
    }
  }
  return text;
}

}  // namespace picket
