#pragma once

#include <memory>
#include <optional>

#include "policy/forwarder.hpp"
#include "proxy/cli/client.hpp"
#include "proxy/http/pool.hpp"
#include "proxy/http/server.hpp"
#include "proxy/net/tcp.hpp"
#include "proxy/worker/process.hpp"

namespace picket::worker {

/// The command's proxy, on loopback. It lends the claim's token and picket's secret to whoever
/// calls, so it serves only this process's user. It lives on the current loop until that has
/// stopped.
class Forwarder final : public http::Handler, public std::enable_shared_from_this<Forwarder> {
 public:
  /// `api` must outlive the loop.
  Forwarder(const cli::Client& api, http::Endpoint node, net::Listener listener);

  /// Listens, and learns the node's hosts. `node` is its proxy.
  static Async<Result<std::shared_ptr<Forwarder>>> open(const cli::Client& api,
                                                        const http::Endpoint& node);

  /// Begins to serve, and gives the variables that lead a command here.
  Variables start(const std::string& task, const std::string& token);
  /// Asks for the node's hosts again, in the background. If that fails, the old ones stay.
  void refresh();
  bool has_reached_node() const { return has_reached_node_; }

  Async<> handle(http::Exchange& client) override;
  Async<> reject(http::Exchange& client, Refusal refusal) override;

 private:
  Async<std::optional<Error>> learn_hosts(Duration patience);
  Async<std::optional<Refusal>> forward(http::Exchange& client);
  Async<> serve_tunnel(http::Exchange& client, Way way);
  // Each of these keeps the forwarder alive by its parameter.
  static Async<> relearn(std::shared_ptr<Forwarder> self);
  static Async<> accept_all(std::shared_ptr<Forwarder> self);
  static Async<> serve(std::shared_ptr<Forwarder> self, net::Accepted accepted);

  const cli::Client& api_;
  http::Endpoint node_;
  net::Listener listener_;
  http::Pool pool_;
  KnownHosts hosts_;
  Badge badge_;
  std::size_t connections_ = 0;
  std::size_t strangers_ = 0;
  bool is_learning_ = false;
  bool has_reached_node_ = false;
};

}  // namespace picket::worker
