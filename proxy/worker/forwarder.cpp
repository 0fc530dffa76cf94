#include "proxy/worker/forwarder.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "policy/base/percent.hpp"
#include "proxy/net/peer_user.hpp"
#include "proxy/worker/lease.hpp"
#include "proxy/worker/trust.hpp"

namespace picket::worker {
namespace {

// Beyond these a connection is just closed. Each takes two descriptors, and under the usual limit
// of 1,024 some must be left for renewing the lease. Other users' do not crowd out the command's.
constexpr std::size_t most_connections = 480;
constexpr std::size_t most_strangers = 16;

HostPort host_port_of(const net::Address& address) {
  return HostPort::of(address.host, address.port);
}

/// `hosts`, with the node's part taken from its answer to GET /v1/origins.
Result<KnownHosts> with_hosts_of(const Json& answer, KnownHosts hosts) {
  const Json& origins = cli::member_of(answer, "origins");
  const Json& upstreams = cli::member_of(answer, "upstreams");
  if (!origins.is_array() || !upstreams.is_array()) {
    return Error{cli::not_from_api};
  }
  const auto string_of = [](const Json& url) {
    return url.is_string() ? url.get<std::string>() : "";
  };
  hosts.origins.clear();
  for (const Json& each : origins) {
    const std::string text = string_of(each);
    if (auto url = OriginUrl::parse(text)) {
      hosts.origins.push_back(std::move(*url));
    } else if (istarts_with(text, "http")) {
      // Its calls would go round the fence.
      return Error{fmt::format("this picket cannot read the origin {}", quote(text))};
    }
  }
  hosts.upstreams.clear();
  for (const Json& url : upstreams) {
    if (auto host = HostPort::of_url(string_of(url))) {
      hosts.upstreams.push_back(std::move(*host));
    }
  }
  hosts.proxy_listener = HostPort::of_url(cli::text_of(answer, "proxy"));
  hosts.api_listener = HostPort::of_url(cli::text_of(answer, "api"));
  return hosts;
}

}  // namespace

Forwarder::Forwarder(const Orders& orders, net::Listener listener)
    : api_(orders.client),
      listener_(std::move(listener)),
      hosts_{.forwarder = host_port_of(listener_.address()),
             .proxy = host_port_of(known(orders.proxy).address),
             .api = host_port_of(api_.endpoint().address),
             .allowed = orders.allowed,
             .is_isolated = orders.isolates},
      board_(hosts_, badge_, known(orders.proxy), api_.endpoint()) {}

Async<Result<std::shared_ptr<Forwarder>>> Forwarder::open(const Orders& orders) {
  auto listener = net::Listener::open({"127.0.0.1", 0});
  if (!listener) {
    co_return listener.error();
  }
  auto forwarder = std::make_shared<Forwarder>(orders, std::move(*listener));
  if (orders.isolates) {
    auto isolation = Isolation::make();
    if (!isolation) {
      co_return isolation.error();
    }
    forwarder->isolation_ = std::move(*isolation);
  }
  auto error = co_await forwarder->learn_hosts(std::chrono::seconds(1));
  error = error ? error : forwarder->open_ports();
  if (error) {
    co_return *error;
  }
  co_return forwarder;
}

Async<std::optional<Error>> Forwarder::learn_hosts(Duration patience) {
  http::Fetch request = api_.get("/v1/origins");
  request.timeout = {.span = std::chrono::seconds(10), .grace = Duration{}};
  const Reply reply = co_await send_patiently(request, patience);
  auto hosts = reply.is_ok() ? with_hosts_of(reply.json, hosts_) : Error{reply.problem};
  if (!hosts) {
    co_return Error{"cannot learn the node's hosts from GET /v1/origins: " + hosts.error().message};
  }
  hosts_ = std::move(*hosts);
  co_return std::nullopt;
}

Async<> Forwarder::relearn(std::shared_ptr<Forwarder> self) {
  if (std::exchange(self->is_learning_, true)) {
    co_return;
  }
  co_await self->learn_hosts(Duration{});
  self->is_learning_ = false;
  if (const auto error = self->open_ports()) {
    self->board_.complain(error->message);
  }
  if (!self->badge_.token.empty()) {
    self->accept_at_new_ports();
  }
}

std::optional<Error> Forwarder::open_ports() {
  std::vector<std::uint16_t> wanted;
  std::ranges::set_difference(hosts_.ports(), ports_, std::back_inserter(wanted));
  if (!isolation_ || wanted.empty()) {
    return std::nullopt;
  }
  if (ports_.size() + wanted.size() > Isolation::most_sockets) {
    return Error{fmt::format("--isolate takes connections to {} different ports at most",
                             Isolation::most_sockets)};
  }
  auto sockets = isolation_->new_sockets(wanted.size());
  if (!sockets) {
    return sockets.error();
  }
  std::optional<Error> failure;
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    net::File& socket = sockets->at(index);
    const auto error = Isolation::listen_at(socket, wanted[index]);
    if (auto listener = error ? *error : net::Listener::adopt(std::move(socket))) {
      ports_.insert(wanted[index]);
      new_listeners_.push_back(std::move(*listener));
    } else {
      failure = listener.error();
    }
  }
  return failure;
}

void Forwarder::accept_at_new_ports() {
  for (net::Listener& listener : std::exchange(new_listeners_, {})) {
    net::Loop::current().spawn(accept_all(shared_from_this(), std::move(listener), true));
  }
}

void Forwarder::start(const std::string& task, const std::string& token, PrivateFolder& folder,
                      Launch& launch) {
  badge_ = {task, token, api_.secret()};
  net::Loop& loop = net::Loop::current();
  loop.spawn(tend(shared_from_this()));
  loop.spawn(accept_all(shared_from_this(), listener_, false));
  if (isolation_) {
    accept_at_new_ports();
    loop.spawn(answer_names(shared_from_this(), isolation_->take_name_server()));
    launch.enter = [&isolation = *isolation_] { return isolation.enter(); };
  }

  const std::string address = listener_.address().text();
  const std::string proxy = fmt::format("http://{}:{}@{}", percent_encode(task), token, address);
  launch.variables.insert({{"PICKET_URL", "http://" + address},
                           {"http_proxy", proxy},
                           {"HTTP_PROXY", proxy},
                           {"https_proxy", proxy},
                           {"HTTPS_PROXY", proxy},
                           // An exception for an origin would let writes go round the fence unseen.
                           {"no_proxy", std::nullopt},
                           {"NO_PROXY", std::nullopt},
                           {"NODE_USE_ENV_PROXY", "1"}});
  if (auto trust = extend_trust(board_.authority().pem(), folder)) {
    launch.variables.merge(*trust);
  } else {
    board_.complain("the command's https:// calls through the node will fail: " +
                    trust.error().message);
  }
}

Async<> Forwarder::tend(std::shared_ptr<Forwarder> self) { co_await self->board_.tend(); }

Async<> Forwarder::answer_names(std::shared_ptr<Forwarder> self, net::File socket) {
  const int descriptor = socket.get();
  auto watched = net::Stream::adopt(std::move(socket));
  while (watched && !net::Loop::current().is_stopping()) {
    std::array<char, 512> query{};
    sockaddr_in asker{};
    socklen_t asker_size = sizeof asker;
    auto* const address = reinterpret_cast<sockaddr*>(&asker);
    const ssize_t size =
        ::recvfrom(descriptor, query.data(), query.size(), 0, address, &asker_size);
    if (size < 0) {
      co_await watched->changed(net::Deadline({std::chrono::seconds(1), Duration{}}));
      continue;
    }
    if (const auto reply = self->resolver_.answer({query.data(), static_cast<std::size_t>(size)})) {
      ::sendto(descriptor, reply->data(), reply->size(), 0, address, asker_size);
    }
    co_await net::EndOfTurn{};  // so that a flood does not keep the lease from being renewed
  }
}

Async<> Forwarder::accept_all(std::shared_ptr<Forwarder> self, net::Listener listener,
                              bool is_inside) {
  while (true) {
    auto accepted = co_await listener.accept();
    if (!accepted) {
      break;
    }
    net::Loop::current().spawn(serve(self, std::move(*accepted), is_inside));
  }
}

Async<> Forwarder::serve(std::shared_ptr<Forwarder> self, net::Accepted accepted, bool is_inside) {
  const int socket = accepted.socket.get();
  const auto user = is_inside ? net::user_of_peer(socket, known(self->isolation_).diagnostics())
                              : net::user_of_peer(socket);
  const bool is_own = user == ::geteuid();
  std::size_t& count = is_own ? self->connections_ : self->strangers_;
  auto called = net::local_address(socket);
  if (!called || count >= (is_own ? most_connections : most_strangers)) {
    co_return;
  }
  called->host = self->resolver_.host_at(called->host);
  std::optional<Refusal> turn_away;
  if (!is_own) {
    turn_away.emplace(Code::forbidden,
                      "this port is picket run's, and serves only the user who started it");
    turn_away->advice = "Start picket run as the user whose program makes the calls.";
  }
  ++count;
  if (is_own && host_port_of(*called) != self->hosts_.forwarder) {
    auto serving = self->board_.serve_direct(std::move(accepted), called->text());
    co_await serving;
  } else {
    auto serving =
        http::serve(std::move(accepted), std::nullopt, self->board_, std::move(turn_away));
    co_await serving;
  }
  --count;
}

}  // namespace picket::worker
