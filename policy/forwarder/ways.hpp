// Where the forwarder of `picket run --proxy` sends each call of its command's.

#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "policy/forwarder/allowed.hpp"
#include "policy/message/host_port.hpp"
#include "policy/message/message.hpp"
#include "policy/refusal.hpp"
#include "policy/routing/origin_url.hpp"

namespace picket {

/// The servers that the forwarder knows.
struct KnownHosts {
  HostPort forwarder;

  // As `run` was given them.
  HostPort proxy;
  HostPort api;
  std::vector<AllowedHosts> allowed;
  bool is_isolated = false;

  // As the node tells them.
  std::vector<OriginUrl> origins;
  std::vector<HostPort> upstreams;
  std::optional<HostPort> proxy_listener;
  std::optional<HostPort> api_listener;

  /// Those at which an isolated command's direct connections are taken.
  std::set<std::uint16_t> ports() const;
};

enum class Way : std::uint8_t {
  routes,    // to the node, as a request for the node itself
  upstream,  // to the node, as a request for one of its origins or upstreams
  api,       // to the API, unread
  allowed,   // to that host, unread
  other,     // the same if it has TLS and the command is not isolated, and else nowhere
};

/// A server that the command calls.
struct Callee {
  Way way = Way::routes;
  std::string host;  // as it was named, in lower case and without brackets
  std::uint16_t port = 0;
  bool is_tls = false;  // for a tunnel a guess, until its first byte has come

  bool is_fenced() const { return way == Way::routes || way == Way::upstream; }
  HostPort server() const { return HostPort::of(host, port); }
  /// HOST:PORT.
  std::string address() const;
  /// The same without the scheme's default port.
  std::string authority() const;
  std::string url() const { return (is_tls ? "https://" : "http://") + authority(); }
};

/// For a tunnel, or a direct connection, to HOST:PORT.
Checked<Callee> tunnel_to(std::string_view address, const KnownHosts& hosts);

/// Where a request of the command's goes, by the host that it names. No host but the node's own,
/// its origins' and its upstreams' leads to the node: the request may have another server's
/// credentials in it.
Checked<Callee> choose_way(const RequestHead& head, const KnownHosts& hosts);

/// Why a call of a host that goes the `other` way is not made.
Refusal refuse_other(const Callee& callee);

/// Makes a request inside a tunnel one for the tunnel's host, whatever its Host says.
std::optional<Refusal> aim_at(RequestHead& head, const Callee& tunnel);

/// What the forwarder adds to each request for the node.
struct Badge {
  std::string task;
  std::string token;
  std::optional<std::string> secret;
};

/// Refuses a request whose proxy credentials are an earlier claim's. A process can outlive its
/// forwarder, whose port may since have gone to this one.
std::optional<Refusal> refuse_leftover(const RequestHead& head, const Badge& badge);

/// The head for the next hop, without framing. `way` is what choose_way gave for it.
RequestHead onward_head(const RequestHead& head, Way way, const Badge& badge);

}  // namespace picket
