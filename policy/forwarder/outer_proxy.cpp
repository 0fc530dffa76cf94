#include "policy/forwarder/outer_proxy.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "policy/base/base64.hpp"
#include "policy/base/percent.hpp"
#include "policy/base/text.hpp"
#include "policy/forwarder/ipv4.hpp"

namespace picket {
namespace {

std::string either_case(const std::string& upper, const Environment& environment) {
  const std::string value = environment(lowercase(upper));
  return std::string(trim(value.empty() ? environment(upper) : value));
}

/// `range` is like 10.0.0.0/8.
bool is_in_range(std::string_view host, std::string_view range) {
  const auto address = parse_ipv4(host);
  const auto first = parse_ipv4(cut(range, '/').first);
  const auto bits = parse_decimal(cut(range, '/').second);
  return address && first && bits && *bits <= 32 &&
         (std::uint64_t{*address ^ *first} >> (32 - *bits)) == 0;
}

/// `entry` is one of no_proxy's: a domain with an optional port, an address, or a range of them.
bool is_excepted(const Callee& callee, std::string_view entry) {
  if (entry == "*" || is_in_range(callee.host, entry) ||
      HostPort::of(entry, callee.port) == callee.server()) {
    return true;
  }
  entry.remove_prefix(std::min(entry.find_first_not_of("*."), entry.size()));
  const auto named = HostPort::of_authority(entry, false);
  const bool has_port = entry.find(':') != std::string_view::npos && !entry.ends_with(']');
  const HostPort server = callee.server();
  return named && (!has_port || named->port == server.port) &&
         (server.name == named->name || server.name.ends_with('.' + named->name));
}

std::optional<OuterProxy> parse_proxy_url(std::string_view url) {
  const bool is_tls = istarts_with(url, "https://");
  if (is_tls || istarts_with(url, "http://")) {
    url.remove_prefix(url.find('/') + 2);
  } else if (url.find("://") != std::string_view::npos) {
    return std::nullopt;
  }
  OuterProxy proxy;
  if (const std::size_t at = url.rfind('@'); at != std::string_view::npos) {
    const auto [user, password] = cut(url.substr(0, at), ':');
    proxy.authorization =
        "Basic " + base64_encode(percent_decode(user) + ':' + percent_decode(password));
    url.remove_prefix(at + 1);
  }
  const std::string_view authority = cut(url, '/').first;
  const auto named = HostPort::of_authority(authority, is_tls);
  const auto server = tunnel_to(authority, {});
  if (!named || !server) {
    return std::nullopt;
  }
  proxy.server = {Way::other, server->host, named->port, is_tls};
  return proxy;
}

}  // namespace

void OuterProxy::adapt(RequestHead& head, const Callee& callee) const {
  head.target = callee.url() + (head.target == "*" ? "" : head.target);
  if (!authorization.empty()) {
    head.headers.set("Proxy-Authorization", authorization);
  }
}

RequestHead OuterProxy::connect_head(const Callee& callee) const {
  RequestHead head{.method = "CONNECT"};
  head.headers.add("Host", callee.address());
  adapt(head, callee);
  head.target = callee.address();
  return head;
}

Result<std::optional<OuterProxy>> outer_proxy_for(const Callee& callee,
                                                  const Environment& environment) {
  std::string variable = callee.is_tls ? "HTTPS_PROXY" : "HTTP_PROXY";
  variable = either_case(variable, environment).empty() ? "ALL_PROXY" : variable;
  const std::string url = either_case(variable, environment);
  std::string exceptions = either_case("NO_PROXY", environment);
  std::ranges::replace(exceptions, ' ', ',');
  // On another machine, the API's address would be another server's, which would get the secret.
  if (url.empty() || (callee.way == Way::api && callee.server().is_loopback()) ||
      std::ranges::any_of(split(exceptions, ','),
                          [&](std::string_view entry) { return is_excepted(callee, entry); })) {
    return std::nullopt;
  }
  auto proxy = parse_proxy_url(url);
  if (!proxy) {
    return Error{fmt::format("picket run's own {} is not a URL like http://proxy.example.com:3128",
                             lowercase(variable))};
  }
  return proxy;
}

}  // namespace picket
