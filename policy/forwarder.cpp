#include "policy/forwarder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "policy/base/base64.hpp"
#include "policy/message/target.hpp"
#include "policy/message/trailers.hpp"
#include "policy/routing/request.hpp"

namespace picket {
namespace {

/// Behind a tunnel or a mapped port, the addresses that a node has bound are other servers' here.
/// So its proxy's counts only if its API's is the one at which `run` reaches it.
bool is_proxy_listener(const HostPort& named, const KnownHosts& hosts) {
  const auto seen_from_here = [&](const HostPort& bound) {
    return bound.is_loopback() ? HostPort{hosts.api.name, bound.port} : bound;
  };
  return hosts.proxy_listener && hosts.api_listener &&
         seen_from_here(*hosts.api_listener) == hosts.api &&
         seen_from_here(*hosts.proxy_listener) == named;
}

std::optional<Way> way_to(const HostPort& named, const KnownHosts& hosts) {
  if (named == hosts.forwarder || named == hosts.proxy) {
    return Way::routes;
  }
  if (std::ranges::count(hosts.upstreams, named) > 0) {
    return Way::upstream;
  }
  if (is_proxy_listener(named, hosts)) {
    return Way::routes;
  }
  return named == hosts.api ? std::optional(Way::api) : std::nullopt;
}

Checked<Way> choose_tunnel(std::string_view authority, const KnownHosts& hosts) {
  const auto named = HostPort::of_authority(authority, true);
  if (!named || !is_authority(authority)) {
    return Refusal(Code::bad_request, "a CONNECT must name a host and a port");
  }
  return way_to(*named, hosts).value_or(Way::other);
}

void wear(const Badge& badge, Headers& headers) {
  // Those that agree with the claim stay, since the command may have signed them.
  const auto remove_unless = [&](std::string_view name, std::string_view value) {
    if (headers.count(name) != 1 || headers.get(name) != value) {
      headers.remove(name);
    }
  };
  remove_unless(token_header, badge.token);
  remove_unless(fence_header, badge.task);
  headers.set("Proxy-Authorization", "Basic " + base64_encode(badge.task + ':' + badge.token));
  if (badge.secret) {
    headers.set(access_header, *badge.secret);
  }
}

}  // namespace

Checked<Way> choose_way(const RequestHead& head, const KnownHosts& hosts) {
  if (iequals(head.method, "CONNECT")) {
    return choose_tunnel(head.target, hosts);
  }
  const auto target = Target::parse(head.target);
  if (!target) {
    return Refusal(Code::bad_request, target.error().message);
  }
  const bool is_absolute = !target->authority.empty();
  const std::string_view authority =
      is_absolute ? std::string_view(target->authority) : head.headers.get("Host").value_or("");
  if (authority.empty()) {
    return Way::routes;
  }
  const auto named = HostPort::of_authority(authority, istarts_with(head.target, "https:"));
  if (const auto way = named ? way_to(*named, hosts) : std::nullopt) {
    return *way;
  }
  Refusal refusal(Code::forbidden, fmt::format("{} is neither the picket node nor one of its "
                                               "upstreams, so picket run has not sent the request",
                                               quote(authority)));
  refusal.advice =
      "Make that host a route's upstream, or call it without http_proxy if it needs no fence.";
  return refusal;
}

void aim_at(RequestHead& head, std::string_view authority) {
  const auto target = Target::parse(head.target);
  head.target = target ? fmt::format("http://{}{}", authority, target->as_sent) : "";
}

RequestHead onward_head(const RequestHead& head, Way way, const Badge& badge) {
  RequestHead onward{.method = head.method, .target = head.target, .headers = head.headers};
  Headers& headers = onward.headers;
  remove_hop_by_hop(headers);
  headers.remove("Content-Length");
  if (const auto target = Target::parse(head.target); target && !target->authority.empty()) {
    headers.set("Host", target->authority);
    // The node holds an upstream's name against its routes.
    onward.target = way == Way::upstream ? head.target : target->as_sent;
  } else if (!headers.has("Host")) {
    headers.add("Host", "localhost");
  } else if (way == Way::upstream && head.target.starts_with('/')) {
    onward.target = fmt::format("http://{}{}", headers.get("Host").value_or(""), head.target);
  }
  if (!head.is_http_1_0 && head.headers.lists("Connection", "upgrade") &&
      head.headers.lists("Upgrade", "websocket")) {
    headers.add("Connection", "Upgrade");
    headers.add("Upgrade", "websocket");
  } else if (asks_for_trailers(head)) {
    headers.add("Connection", "TE");
    headers.add("TE", "trailers");
  }
  if (way != Way::api) {
    wear(badge, headers);
    // So that links in the answer come back this way, also from a node that has TLS.
    headers.set("X-Forwarded-Proto", istarts_with(head.target, "https:") ? "https" : "http");
  }
  return onward;
}

}  // namespace picket
