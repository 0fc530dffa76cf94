#pragma once

#include <memory>
#include <optional>

#include "policy/forwarder/stub_resolver.hpp"
#include "proxy/net/tcp.hpp"
#include "proxy/worker/isolation.hpp"
#include "proxy/worker/private_folder.hpp"
#include "proxy/worker/process.hpp"
#include "proxy/worker/switchboard.hpp"
#include "proxy/worker/turn.hpp"

namespace picket::worker {

/// The command's proxy, on loopback, and an isolated command's whole network. It lends the claim's
/// token and picket's secret to whoever calls, so it serves only this process's user. It lives on
/// the current loop until that has stopped.
class Forwarder final : public std::enable_shared_from_this<Forwarder> {
 public:
  /// `orders` must have a proxy, and outlive the loop.
  Forwarder(const Orders& orders, net::Listener listener);

  /// Does all that can fail, so that it comes before the claim.
  static Async<Result<std::shared_ptr<Forwarder>>> open(const Orders& orders);

  /// Begins to serve, and changes `launch` so that its command calls here.
  void start(const std::string& task, const std::string& token, PrivateFolder& folder,
             Launch& launch);
  /// Asks for the node's hosts again. If that fails, the old ones stay.
  Async<> refresh() { return relearn(shared_from_this()); }
  bool has_reached_node() const { return board_.has_reached_node(); }

 private:
  Async<std::optional<Error>> learn_hosts(Duration patience);
  /// Listens inside the isolation, at the known hosts' ports that are new.
  std::optional<Error> open_ports();
  void accept_at_new_ports();

  // Each of these keeps the forwarder alive by its parameter.
  static Async<> relearn(std::shared_ptr<Forwarder> self);
  static Async<> tend(std::shared_ptr<Forwarder> self);
  static Async<> answer_names(std::shared_ptr<Forwarder> self, net::File socket);
  static Async<> accept_all(std::shared_ptr<Forwarder> self, net::Listener listener,
                            bool is_inside);
  static Async<> serve(std::shared_ptr<Forwarder> self, net::Accepted accepted, bool is_inside);

  const cli::Client& api_;
  net::Listener listener_;
  KnownHosts hosts_;
  Badge badge_;
  Switchboard board_;
  std::optional<Isolation> isolation_;
  StubResolver resolver_;
  std::set<std::uint16_t> ports_;
  std::vector<net::Listener> new_listeners_;
  std::size_t connections_ = 0;
  std::size_t strangers_ = 0;
  bool is_learning_ = false;
};

}  // namespace picket::worker
