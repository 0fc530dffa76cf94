#include "policy/routing/named_host.hpp"

#include <fmt/core.h>

#include "policy/message/host_port.hpp"

namespace picket {

std::optional<Refusal> check_named_host(const Request& request, const Routes& routes) {
  const std::optional<HostPort> named = HostPort::of_url(request.head.target);
  const auto leads_there = [&](const Route& route) {
    return named == HostPort::of(route.upstream.host, route.upstream.port);
  };
  if (!named || leads_there(request.route())) {
    return std::nullopt;
  }
  const auto refuse = [&](std::string_view what, std::string_view advice) {
    Refusal refusal(Code::forbidden,
                    fmt::format("{} is {}", quote(request.place.target.authority), what));
    refusal.advice = advice;
    return refusal;
  };
  if (named == HostPort::of_url(routes.api_url)) {
    return refuse("picket's API, which its proxy does not lead to",
                  "Call the API directly, without a proxy.");
  }
  if (!leads_there(routes.defaults) && routes.has(leads_there)) {
    return refuse("the upstream of another route than the one that this request matches",
                  "Nothing was forwarded. Check the path and the method against picket's routes.");
  }
  return std::nullopt;
}

}  // namespace picket
