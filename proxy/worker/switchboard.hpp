#pragma once

#include <optional>
#include <set>
#include <string>

#include "policy/forwarder/outer_proxy.hpp"
#include "policy/forwarder/ways.hpp"
#include "proxy/http/pool.hpp"
#include "proxy/http/server.hpp"
#include "proxy/net/authority.hpp"

namespace picket::worker {

/// Takes each request and tunnel of the command's the way that policy/forwarder gives for it.
class Switchboard final : public http::Handler {
 public:
  /// `node` is its proxy. The references must outlive this.
  Switchboard(const KnownHosts& hosts, const Badge& badge, const http::Endpoint& node,
              const http::Endpoint& api)
      : hosts_(hosts), badge_(badge), node_(node), api_(api) {}

  Async<> handle(http::Exchange& client) override;
  Async<> reject(http::Exchange& client, Refusal refusal) override;
  /// Serves a connection that an isolated command takes to be with HOST:PORT.
  Async<> serve_direct(net::Accepted accepted, std::string address);
  /// Closes idle connections, until the loop stops.
  Async<> tend() { return pool_.tend(); }

  const net::Authority& authority() const { return authority_; }
  bool has_reached_node() const { return has_reached_node_; }
  /// Tells the user of a failure that the command is told no reason for. Each is told once.
  void complain(const std::string& message);

 private:
  class InTunnel;

  /// The next server on the way to a callee that is not fenced.
  struct Hop {
    http::Endpoint server;
    std::optional<OuterProxy> proxy;
  };

  Checked<Hop> hop_to(const Callee& callee, bool is_tunnel);
  Async<std::optional<Refusal>> forward(http::Exchange& client, const Callee& callee);
  /// `greeting` tells the client that the tunnel is open. A refusal means that it was not sent.
  Async<std::optional<Refusal>> serve_tunnel(http::Channel& client, const std::string& peer,
                                             Callee callee, std::string_view greeting);
  Async<std::optional<Refusal>> connect(http::Channel& client, const Callee& callee,
                                        std::string_view greeting);
  Async<bool> end_tls(http::Channel& client, const Callee& callee);

  const KnownHosts& hosts_;
  const Badge& badge_;
  const http::Endpoint& node_;
  const http::Endpoint& api_;
  http::Pool pool_;
  net::Authority authority_;
  std::optional<net::TlsContext> client_tls_;  // made when it is first needed, as that is slow
  std::set<std::string> complaints_;
  bool has_reached_node_ = false;
};

}  // namespace picket::worker
