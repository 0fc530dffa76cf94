#include "policy/forwarder/ways.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "policy/base/base64.hpp"
#include "policy/message/target.hpp"
#include "policy/message/trailers.hpp"
#include "policy/routing/carrier.hpp"
#include "policy/routing/named_host.hpp"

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

Way way_to(const HostPort& named, const KnownHosts& hosts) {
  if (named == hosts.forwarder || named == hosts.proxy) {
    return Way::routes;
  }
  if (std::ranges::count(hosts.upstreams, named) > 0) {
    return Way::upstream;
  }
  if (is_proxy_listener(named, hosts)) {
    return Way::routes;
  }
  if (named == hosts.api) {
    return Way::api;
  }
  // The other scheme leads to the same service, so it is no way round the fence either.
  const auto is_origin = [&](const OriginUrl& url) { return url.has_under_any_scheme(named); };
  if (std::ranges::any_of(hosts.origins, is_origin)) {
    return Way::upstream;
  }
  const auto allows = [&](const AllowedHosts& allowed) { return allowed.has(named); };
  return std::ranges::any_of(hosts.allowed, allows) ? Way::allowed : Way::other;
}

Checked<Callee> callee_at(std::string_view authority, bool is_tls, const KnownHosts& hosts) {
  const auto named = HostPort::of_authority(authority, is_tls);
  std::string host = host_name(authority);
  host = host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
  if (!named || named->port == 0 || host.empty() || host.ends_with('.') ||
      host.find_first_of("[]") != std::string::npos) {
    return Refusal(Code::bad_request, fmt::format("{} is not a host and a port", quote(authority)));
  }
  return Callee{way_to(*named, hosts), std::move(host), named->port, is_tls};
}

Checked<Callee> callee_of(const RequestHead& head, const KnownHosts& hosts) {
  const auto target = Target::parse(head.target);
  if (!target) {
    return Refusal(Code::bad_request, target.error().message);
  }
  const bool is_absolute = !target->authority.empty();
  const std::string_view authority =
      is_absolute ? std::string_view(target->authority) : head.headers.get("Host").value_or("");
  if (authority.empty()) {
    return Callee{Way::routes, hosts.forwarder.name, hosts.forwarder.port};
  }
  return callee_at(authority, istarts_with(head.target, "https:"), hosts);
}

void wear(const Badge& badge, Headers& headers) {
  // Those that agree with the claim stay, since the command may have signed them.
  const auto remove_unless = [&](std::string_view name, std::string_view value) {
    if (headers.only(name) != value) {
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

std::set<std::uint16_t> KnownHosts::ports() const {
  std::set<std::uint16_t> all{80, 443, forwarder.port, proxy.port, api.port};
  for (const AllowedHosts& each : allowed) {
    std::ranges::copy(each.ports(), std::inserter(all, all.end()));
  }
  for (const OriginUrl& each : origins) {
    all.insert(each.port());
  }
  for (const HostPort& each : upstreams) {
    all.insert(each.port);
  }
  if (proxy_listener && is_proxy_listener({api.name, proxy_listener->port}, *this)) {
    all.insert(proxy_listener->port);
  }
  return all;
}

std::string Callee::address() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

std::string Callee::authority() const {
  const std::string whole = address();
  return whole.substr(0, port == (is_tls ? 443 : 80) ? whole.rfind(':') : whole.size());
}

Checked<Callee> tunnel_to(std::string_view address, const KnownHosts& hosts) {
  Checked<Callee> callee = callee_at(address, true, hosts);
  if (callee) {
    callee->is_tls = callee->port != 80;
  }
  return callee;
}

Checked<Callee> choose_way(const RequestHead& head, const KnownHosts& hosts) {
  const bool is_tunnel = iequals(head.method, "CONNECT");
  Checked<Callee> callee = is_tunnel ? tunnel_to(head.target, hosts) : callee_of(head, hosts);
  if (callee && callee->way == Way::other &&
      (hosts.is_isolated || (!is_tunnel && !callee->is_tls))) {
    return refuse_other(*callee);
  }
  return callee;
}

Refusal refuse_other(const Callee& callee) {
  Refusal refusal(Code::forbidden,
                  fmt::format("{} is neither an origin nor an upstream of the picket node, so "
                              "picket run has sent nothing there",
                              quote(callee.address())));
  refusal.advice =
      "To fence that host, add an [[origin]] for it to the node. If it needs no fence, give picket "
      "run --allow HOST:PORT.";
  return refusal;
}

std::optional<Refusal> aim_at(RequestHead& head, const Callee& tunnel) {
  const auto target = Target::parse(head.target == "*" ? "/" : head.target);
  if (!target || iequals(head.method, "CONNECT")) {
    return Refusal(Code::bad_request,
                   target ? "a tunnel cannot hold another" : target.error().message);
  }
  if (!target->authority.empty() && HostPort::of_url(head.target) != tunnel.server()) {
    if (tunnel.way == Way::routes) {
      return std::nullopt;  // it takes the node for its proxy
    }
    return Refusal(Code::bad_request,
                   fmt::format("the target names {}, but the connection is to {}",
                               quote(target->authority), quote(tunnel.address())));
  }
  // The command's own spelling stays, since it may have signed that.
  const std::string_view host = head.headers.get("Host").value_or("");
  const bool is_same = HostPort::of_authority(host, tunnel.is_tls) == tunnel.server();
  head.target = fmt::format("{}://{}{}", tunnel.is_tls ? "https" : "http",
                            is_same ? std::string(host) : tunnel.authority(), target->as_sent);
  return std::nullopt;
}

std::optional<Refusal> refuse_leftover(const RequestHead& head, const Badge& badge) {
  const auto carried = read_proxy_credentials(head.headers);
  const auto own = parse_token(badge.token);
  if (!carried || !*carried || !own || *parse_token(known(*carried).token) >= *own) {
    return std::nullopt;
  }
  Refusal refusal(Code::lease_ended,
                  "this process has the proxy settings of an earlier claim, so picket run has sent "
                  "nothing");
  refusal.advice = "Stop this work: its claim has ended.";
  return refusal;
}

RequestHead onward_head(const RequestHead& head, Way way, const Badge& badge) {
  RequestHead onward{.method = head.method, .target = head.target, .headers = head.headers};
  Headers& headers = onward.headers;
  remove_hop_by_hop(headers);
  headers.remove("Content-Length");
  if (const auto target = Target::parse(head.target); target && !target->authority.empty()) {
    headers.set("Host", target->authority);
    // The node holds an origin's or an upstream's name against its routes.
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
  if (way == Way::upstream) {
    headers.add("Via", via_forwarder);
  }
  if (way == Way::routes || way == Way::upstream) {
    wear(badge, headers);
    // So that links in the answer come back this way, also from a node that has TLS.
    headers.set("X-Forwarded-Proto", istarts_with(head.target, "https:") ? "https" : "http");
  }
  return onward;
}

}  // namespace picket
