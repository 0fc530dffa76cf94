#include "policy/routing/named_host.hpp"

#include <fmt/core.h>

#include <functional>
#include <set>

#include "policy/message/host_port.hpp"

namespace picket {
namespace {

Refusal forbid_host(const Request& request, std::string_view what, std::string_view advice) {
  Refusal refusal(Code::forbidden,
                  fmt::format("{} is {}", quote(request.place.target.authority), what));
  refusal.advice = advice;
  return refusal;
}

std::optional<Refusal> check_other_host(const Request& request, const HostPort& named,
                                        const Routes& routes) {
  if (named == HostPort::of_url(routes.api_url)) {
    return forbid_host(request, "picket's API, which its proxy does not lead to",
                       "Call the API directly, without a proxy.");
  }
  for (const Routes& each : routes.origins) {
    if (const OriginUrl& url = known(each.defaults.origin); url.has_under_any_scheme(named)) {
      return forbid_host(
          request, "an origin only as " + url.text(),
          "Nothing was forwarded. Use that scheme, or add an [[origin]] for this one.");
    }
  }
  const auto leads_there = [&](const Route* route) { return route->upstream.is(named); };
  if (std::ranges::any_of(routes.all(), leads_there)) {
    return forbid_host(
        request, "the upstream of another route than the one that this request matches",
        "Nothing was forwarded. Check the path and the method against picket's routes.");
  }
  const bool names_count =
      !routes.origins.empty() || request.head.headers.lists("Via", via_forwarder);
  if (names_count && named != HostPort::of_url(routes.proxy_url)) {
    return forbid_host(request, "neither an origin nor an upstream of this picket",
                       "Nothing was forwarded. Check the URL, or add an [[origin]] for it.");
  }
  return std::nullopt;
}

}  // namespace

std::optional<Refusal> check_named_host(const Request& request, const Routes& routes) {
  const Route& route = request.route();
  if (!request.place.target.authority.empty() && !route.origin) {
    // One whose port cannot be read names no server that picket knows.
    const HostPort named = HostPort::of_url(request.head.target).value_or(HostPort{"?"});
    if (auto refusal =
            route.upstream.is(named) ? std::nullopt : check_other_host(request, named, routes)) {
      return refusal;
    }
  }
  if (route.upstream.host.empty() && !routes.origins.empty()) {
    Refusal refusal(Code::forbidden, "the request names no origin, and its path has no upstream");
    refusal.advice =
        "Nothing was forwarded. Call the origin's own URL under picket run --proxy, or with picket "
        "as the proxy.";
    return refusal;
  }
  return std::nullopt;
}

std::optional<Place> locate_below_base(std::string_view method, const Target& target,
                                       const Parts& parts, const Routes& routes) {
  const auto has_base = [](const Route& route) { return !route.upstream.base_path.empty(); };
  if (routes.defaults.origin || !routes.has(has_base)) {
    return std::nullopt;
  }
  const auto is_named = [&](const Upstream& upstream) {
    const auto named = HostPort::of_authority(target.authority, upstream.is_tls);
    return named && upstream.is(*named);
  };
  std::set<std::string_view, std::greater<>> bases;  // so a longer one comes before its start
  for (const Route* const route : routes.all()) {
    if (!route->origin && has_base(*route) && is_named(route->upstream)) {
      bases.insert(route->upstream.base_path);
    }
  }
  for (const std::string_view base : bases) {
    if (auto rest = below_base(target, base)) {
      Place place = routes.locate(method, std::move(*rest), &parts);
      if (is_named(place.route->upstream) && place.route->upstream.base_path == base) {
        return place;
      }
      // Until it can be told, the route is no other one either.
      if (place.gap) {
        return place;
      }
    }
  }
  return std::nullopt;
}

std::optional<Target> below_base(const Target& target, std::string_view base) {
  const std::string_view path = target.raw_path();
  if (!path.starts_with(base) || (path.size() > base.size() && path[base.size()] != '/')) {
    return std::nullopt;
  }
  auto rest =
      Target::parse((path.size() == base.size() ? "/" : "") + target.as_sent.substr(base.size()));
  rest->authority = target.authority;
  return std::move(*rest);
}

}  // namespace picket
