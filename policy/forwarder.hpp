// The rules of the forwarder that `picket run --proxy` gives its command.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "policy/message/host_port.hpp"
#include "policy/message/message.hpp"
#include "policy/refusal.hpp"

namespace picket {

/// The servers that the forwarder of `picket run` knows.
struct KnownHosts {
  HostPort forwarder;
  HostPort proxy;  // these two as `run` was given them
  HostPort api;

  // As the node tells them.
  std::vector<HostPort> upstreams;
  std::optional<HostPort> proxy_listener;
  std::optional<HostPort> api_listener;
};

enum class Way : std::uint8_t {
  routes,    // to the node, as a request for the node itself
  upstream,  // to the node, as a request for one of its upstreams
  api,       // to the API, with nothing added
  other,     // for a CONNECT only: to that host if TLS follows, and else nowhere
};

/// Where a request of the command's goes, by the host that it names. No host but the node's own and
/// its upstreams' leads to the node: the request may have another server's credentials in it.
Checked<Way> choose_way(const RequestHead& head, const KnownHosts& hosts);

/// Makes a plain request inside a tunnel one for the host that its CONNECT has named, whatever it
/// says.
void aim_at(RequestHead& head, std::string_view authority);

/// What the forwarder adds to each request for the node.
struct Badge {
  std::string task;
  std::string token;
  std::optional<std::string> secret;
};

/// The head for the next hop, without framing. `way` is what choose_way gave for it.
RequestHead onward_head(const RequestHead& head, Way way, const Badge& badge);

}  // namespace picket
