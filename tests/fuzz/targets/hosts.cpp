// What names a server: in URLs, settings and the environment, and in a query of --isolate's DNS.
#include <fmt/format.h>

#include "policy/forwarder/outer_proxy.hpp"
#include "policy/forwarder/stub_resolver.hpp"
#include "policy/forwarder/ways.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/fuzz/targets/tools.hpp"

namespace picket::fuzz {
namespace {

void check_origin(const OriginUrl& origin, std::string_view authority) {
  const auto again = OriginUrl::parse(origin.text());
  require(again && again->text() == origin.text(), "an origin's text reads back");
  const auto server = HostPort::of_authority(authority, origin.is_tls());
  require(!server || !origin.has(*server) || HostPort::of_url(origin.url(authority)) == server,
          "an origin spells the server that it was asked for");
}

void check_tunnel(const Callee& tunnel, RequestHead head, const KnownHosts& hosts) {
  require(HostPort::of_url(tunnel.url()) == tunnel.server(), "a callee's URL names it");
  if (aim_at(head, tunnel) || tunnel.way != Way::upstream) {
    return;
  }
  const auto callee = choose_way(head, hosts);
  require(!callee || (callee->way == Way::upstream && callee->server() == tunnel.server()),
          "a request in a tunnel to an origin is for that origin");
}

}  // namespace

/// Four lines: a host and a port, a pattern of hosts, a target, and a proxy's URL.
void check_host(std::string_view input) {
  const std::string_view authority = take_line(input);
  const std::string pattern(take_line(input));
  RequestHead head{"PUT", std::string(take_line(input))};
  head.headers.try_add("Host", pattern);

  KnownHosts hosts;
  for (const std::string_view each : {authority, std::string_view(pattern)}) {
    if (const auto origin = OriginUrl::parse(fmt::format("https://{}", each))) {
      check_origin(*origin, authority);
      hosts.origins.push_back(*origin);
    }
  }
  if (const auto allowed = AllowedHosts::parse(pattern)) {
    hosts.allowed.push_back(*allowed);
  }
  const auto tunnel = tunnel_to(authority, hosts);
  if (!tunnel) {
    return;
  }
  require(HostPort::of_authority(authority, true) == tunnel->server(), "a tunnel has its host");
  const auto has_it = [&](const OriginUrl& origin) { return origin.has(tunnel->server()); };
  require(tunnel->way == Way::upstream || std::ranges::none_of(hosts.origins, has_it),
          "nothing takes an origin out of the fence");
  check_tunnel(*tunnel, head, hosts);

  const auto proxy = outer_proxy_for(*tunnel, [&](const std::string& name) {
    return name == "no_proxy" ? pattern : std::string(input);
  });
  if (proxy && proxy->has_value()) {
    const RequestHead connect = known(*proxy).connect_head(*tunnel);
    require(!has_control(connect.target) && is_header_value(known(*proxy).authorization),
            "a CONNECT is one request");
  }
}

void check_dns(std::string_view input) {
  constexpr std::size_t header = 12;
  constexpr std::size_t record = 16;
  StubResolver resolver;
  const auto reply = resolver.answer(input);
  if (!reply) {
    return;
  }
  require(reply->size() <= 512 && reply->starts_with(input.substr(0, 2)), "a reply has its id");
  require(!resolver.answer(*reply), "a reply is not answered");
  require(resolver.answer(input) == reply, "a name keeps its address");
  const bool has_address = reply->at(7) == 1;
  const std::string question =
      reply->substr(header, reply->size() - header - (has_address ? record : 0));
  require(input.substr(header).starts_with(question), "a reply repeats the question");
  if (has_address) {
    const std::vector<std::uint8_t> bytes(reply->end() - 4, reply->end());
    const std::string host = resolver.host_at(fmt::format("{}", fmt::join(bytes, ".")));
    std::string labels;
    for (const std::string_view label :
         split(host == "127.0.0.1" ? "localhost" : std::string_view(host), '.')) {
      labels.append(1, static_cast<char>(label.size())).append(label);
    }
    require(iequals(question.substr(0, question.size() - 5), labels),
            "an address leads back to its name");
  }
}

}  // namespace picket::fuzz
