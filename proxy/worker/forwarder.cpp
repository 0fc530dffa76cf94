#include "proxy/worker/forwarder.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "policy/base/percent.hpp"
#include "policy/problem.hpp"
#include "proxy/cli/output.hpp"
#include "proxy/net/peer_user.hpp"
#include "proxy/worker/lease.hpp"
#include "proxy/worker/relay.hpp"

namespace picket::worker {
namespace {

// Beyond these a connection is just closed. Each takes two descriptors, and under the usual limit
// of 1,024 some must be left for renewing the lease. Other users' do not crowd out the command's.
constexpr std::size_t most_connections = 480;
constexpr std::size_t most_strangers = 16;

HostPort host_port_of(const net::Address& address) {
  return HostPort::of(address.host, address.port);
}

/// Hands the plain requests inside a tunnel to the forwarder. Node's fetch sends all of its own so.
class InTunnel final : public http::Handler {
 public:
  InTunnel(Handler& forwarder, std::string authority)
      : forwarder_(forwarder), authority_(std::move(authority)) {}

  Async<> handle(http::Exchange& client) override {
    aim_at(client.request(), authority_);
    return forwarder_.handle(client);
  }

  Async<> reject(http::Exchange& client, Refusal refusal) override {
    return forwarder_.reject(client, std::move(refusal));
  }

 private:
  Handler& forwarder_;
  std::string authority_;
};

}  // namespace

Forwarder::Forwarder(const cli::Client& api, http::Endpoint node, net::Listener listener)
    : api_(api),
      node_(std::move(node)),
      listener_(std::move(listener)),
      hosts_{.forwarder = host_port_of(listener_.address()),
             .proxy = host_port_of(node_.address),
             .api = host_port_of(api.endpoint().address)} {}

Async<Result<std::shared_ptr<Forwarder>>> Forwarder::open(const cli::Client& api,
                                                          const http::Endpoint& node) {
  auto listener = net::Listener::open({"127.0.0.1", 0});
  if (!listener) {
    co_return listener.error();
  }
  auto forwarder = std::make_shared<Forwarder>(api, node, std::move(*listener));
  const auto error = co_await forwarder->learn_hosts(std::chrono::seconds(1));
  if (error) {
    co_return *error;
  }
  co_return forwarder;
}

Async<std::optional<Error>> Forwarder::learn_hosts(Duration patience) {
  http::Fetch request = api_.get("/v1/origins");
  request.timeout = {.span = std::chrono::seconds(10), .grace = Duration{}};
  const Reply reply = co_await send_patiently(request, patience);
  const Json& upstreams = cli::member_of(reply.json, "upstreams");
  if (!reply.is_ok() || !upstreams.is_array()) {
    co_return Error{"cannot learn the node's hosts from GET /v1/origins: " +
                    (reply.is_ok() ? "the answer is not from picket's API" : reply.problem)};
  }
  hosts_.upstreams.clear();
  for (const Json& url : upstreams) {
    if (auto host = HostPort::of_url(url.is_string() ? url.get<std::string>() : "")) {
      hosts_.upstreams.push_back(std::move(*host));
    }
  }
  hosts_.proxy_listener = HostPort::of_url(cli::text_of(reply.json, "proxy"));
  hosts_.api_listener = HostPort::of_url(cli::text_of(reply.json, "api"));
  co_return std::nullopt;
}

void Forwarder::refresh() {
  if (!std::exchange(is_learning_, true)) {
    net::Loop::current().spawn(relearn(shared_from_this()));
  }
}

Async<> Forwarder::relearn(std::shared_ptr<Forwarder> self) {
  co_await self->learn_hosts(Duration{});
  self->is_learning_ = false;
}

Variables Forwarder::start(const std::string& task, const std::string& token) {
  badge_ = {task, token, api_.secret()};
  net::Loop::current().spawn(accept_all(shared_from_this()));
  const std::string address = listener_.address().text();
  const std::string proxy = fmt::format("http://{}:{}@{}", percent_encode(task), token, address);
  return {{"PICKET_URL", "http://" + address},
          {"http_proxy", proxy},
          {"HTTP_PROXY", proxy},
          // An exception for the upstream's host would let writes go round the fence unseen.
          {"no_proxy", ""},
          {"NO_PROXY", ""},
          {"NODE_USE_ENV_PROXY", "1"}};
}

Async<> Forwarder::accept_all(std::shared_ptr<Forwarder> self) {
  Async<> tending = self->pool_.tend();
  while (true) {
    auto accepted = co_await self->listener_.accept();
    if (!accepted) {
      break;
    }
    net::Loop::current().spawn(serve(self, std::move(*accepted)));
  }
  co_await tending;
}

Async<> Forwarder::serve(std::shared_ptr<Forwarder> self, net::Accepted accepted) {
  const bool is_own = net::user_of_peer(accepted.socket.get()) == ::geteuid();
  std::size_t& count = is_own ? self->connections_ : self->strangers_;
  if (count >= (is_own ? most_connections : most_strangers)) {
    co_return;
  }
  std::optional<Refusal> turn_away;
  if (!is_own) {
    turn_away.emplace(Code::forbidden,
                      "this port is picket run's, and serves only the user who started it");
    turn_away->advice = "Start picket run as the user whose program makes the calls.";
  }
  ++count;
  auto serving = http::serve(std::move(accepted), std::nullopt, *self, std::move(turn_away));
  co_await serving;
  --count;
}

Async<> Forwarder::serve_tunnel(http::Exchange& client, Way way) {
  const auto address = net::Address::parse(client.request().target);
  const bool is_tls = co_await open_tunnel(client);
  if (way == Way::api || (way == Way::other && is_tls && address)) {
    co_await connect_unread(client, way == Way::api ? api_.endpoint().address : *address);
  } else {
    // TLS for one of the node's hosts could not be fenced, and is refused as no plain request.
    InTunnel inside(*this, client.request().target);
    co_await http::converse(client.channel(), client.peer(), inside);
  }
  client.cut();
}

Async<std::optional<Refusal>> Forwarder::forward(http::Exchange& client) {
  const Checked<Way> way = choose_way(client.request(), hosts_);
  if (!way) {
    co_return way.error();
  }
  const http::Endpoint& server = *way == Way::api ? api_.endpoint() : node_;
  if (iequals(client.request().method, "CONNECT")) {
    co_await serve_tunnel(client, *way);
    co_return std::nullopt;
  }
  const RequestHead head = onward_head(client.request(), *way, badge_);
  bool is_unused = false;
  co_return co_await relay(client, head, pool_, server,
                           *way == Way::api ? is_unused : has_reached_node_);
}

Async<> Forwarder::handle(http::Exchange& client) {
  const auto refusal = co_await forward(client);
  if (refusal) {
    co_await reject(client, *refusal);
  }
}

Async<> Forwarder::reject(http::Exchange& client, Refusal refusal) {
  return client.send(problem_response(refusal));
}

}  // namespace picket::worker
