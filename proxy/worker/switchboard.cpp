#include "proxy/worker/switchboard.hpp"

#include <fmt/core.h>

#include "policy/problem.hpp"
#include "proxy/config/environment.hpp"
#include "proxy/telemetry/log.hpp"
#include "proxy/worker/relay.hpp"

namespace picket::worker {

/// Serves the requests inside a tunnel.
class Switchboard::InTunnel final : public http::Handler {
 public:
  InTunnel(Switchboard& board, Callee tunnel) : board_(board), tunnel_(std::move(tunnel)) {}

  Async<> handle(http::Exchange& client) override {
    std::optional<Refusal> refusal = aim_at(client.request(), tunnel_);
    const Checked<Callee> callee =
        refusal ? Checked<Callee>(*refusal) : choose_way(client.request(), board_.hosts_);
    if (!callee) {
      refusal = callee.error();
    } else if (tunnel_.way == Way::upstream && !callee->is_fenced()) {
      client.make_last();
      refusal.emplace(Code::upstream_unreachable,
                      "the node no longer stands in front of this host, so the connection ends");
    } else {
      refusal = co_await board_.forward(client, *callee);
    }
    if (refusal) {
      co_await reject(client, *refusal);
    }
  }

  Async<> reject(http::Exchange& client, Refusal refusal) override {
    return board_.reject(client, std::move(refusal));
  }

 private:
  Switchboard& board_;
  Callee tunnel_;
};

void Switchboard::complain(const std::string& message) {
  constexpr std::size_t most_complaints = 32;
  if (!net::Loop::current().is_stopping() && complaints_.size() < most_complaints &&
      complaints_.insert(message).second) {
    telemetry::log_message(message);
  }
}

Checked<Switchboard::Hop> Switchboard::hop_to(const Callee& callee, bool is_tunnel) {
  Callee called = callee;
  called.is_tls = callee.way == Way::api ? api_.tls.has_value() : callee.is_tls;
  const auto proxy = outer_proxy_for(called, config::own_variable);
  if (!proxy) {
    return Refusal(Code::upstream_unreachable, proxy.error().message);
  }
  Hop hop{.proxy = *proxy};
  if (callee.way == Way::api && !hop.proxy) {
    hop.server = {api_.address, is_tunnel ? std::nullopt : api_.tls, api_.name};
    return hop;
  }
  const Callee& next = hop.proxy ? hop.proxy->server : callee;
  hop.server = {.address = {next.host, next.port},
                .name = hop.proxy ? "its own proxy" : "the host"};
  // Some clients leave TLS to their proxy, and send it an https:// target.
  if (next.is_tls && (hop.proxy || !is_tunnel)) {
    if (!client_tls_) {
      client_tls_ = *net::TlsContext::for_client("");
    }
    hop.server.tls = client_tls_;
  }
  return hop;
}

Async<std::optional<Refusal>> Switchboard::forward(http::Exchange& client, const Callee& callee) {
  RequestHead head = onward_head(client.request(), callee.way, badge_);
  if (callee.is_fenced()) {
    co_return co_await relay(client, head, pool_, node_, has_reached_node_);
  }
  const Checked<Hop> hop = hop_to(callee, false);
  if (!hop) {
    co_return hop.error();
  }
  if (const std::optional<OuterProxy>& proxy = hop->proxy) {
    proxy->adapt(head, callee);
  }
  bool has_sent = false;
  co_return co_await relay(client, head, pool_, hop->server, has_sent);
}

Async<std::optional<Refusal>> Switchboard::connect(http::Channel& client, const Callee& callee,
                                                   std::string_view greeting) {
  const Checked<Hop> hop = hop_to(callee, true);
  if (!hop) {
    co_return hop.error();
  }
  const std::optional<OuterProxy>& proxy = hop->proxy;
  auto connecting =
      connect_unread(client, greeting, hop->server,
                     proxy ? std::optional(proxy->connect_head(callee)) : std::nullopt);
  co_return co_await connecting;
}

Async<bool> Switchboard::end_tls(http::Channel& client, const Callee& callee) {
  const net::TlsContext context = authority_.server_for(callee.host);
  const std::string_view received = client.input();
  client.consume(received.size());
  const net::Deadline deadline({.span = std::chrono::seconds(30), .grace = Duration{}});
  const auto error = co_await client.stream().start_tls(context, nullptr, deadline, received);
  if (error) {
    complain(fmt::format(
        "the command's connection to {} has failed: {}. The command must speak HTTP/1.1, ask for "
        "that name, and trust the CAs in $SSL_CERT_FILE",
        quote(callee.address()), error->message));
  }
  co_return !error;
}

Async<std::optional<Refusal>> Switchboard::serve_tunnel(http::Channel& client,
                                                        const std::string& peer, Callee callee,
                                                        std::string_view greeting) {
  if (callee.way == Way::api || callee.way == Way::allowed) {
    co_return co_await connect(client, callee, greeting);
  }
  callee.is_tls = co_await begins_tls(client, greeting);
  if (callee.way == Way::other && callee.is_tls) {
    std::optional<Refusal> refusal = refuse_other(callee);
    if (!hosts_.is_isolated) {
      refusal = co_await connect(client, callee, "");
    }
    if (refusal) {
      complain(refusal->detail());
    }
    co_return std::nullopt;
  }
  bool is_open = !client.input().empty();
  if (callee.is_tls) {
    is_open = co_await end_tls(client, callee);
  }
  if (is_open) {
    InTunnel inside(*this, std::move(callee));
    auto conversing = http::converse(client, peer, inside);
    co_await conversing;
  }
  co_return std::nullopt;
}

Async<> Switchboard::serve_direct(net::Accepted accepted, std::string address) {
  auto stream = net::Stream::adopt(std::move(accepted.socket));
  Checked<Callee> callee = tunnel_to(address, hosts_);
  if (!stream || !callee) {
    co_return;
  }
  http::Channel client(std::move(*stream));
  auto refusal = co_await serve_tunnel(client, accepted.peer, *callee, "");
  // A client of "localhost" would have tried its other address, had this one refused it.
  if (refusal && callee->server().is_loopback()) {
    callee->host = callee->host == "::1" ? "127.0.0.1" : "::1";
    const auto again = co_await connect(client, *callee, "");
    refusal = again ? refusal : std::nullopt;
  }
  if (refusal) {
    complain(refusal->detail());
  }
}

Async<> Switchboard::handle(http::Exchange& client) {
  constexpr std::string_view opened = "HTTP/1.1 200 OK\r\n\r\n";  // no other answer lacks framing
  const bool is_tunnel = iequals(client.request().method, "CONNECT");
  std::optional<Refusal> refusal = refuse_leftover(client.request(), badge_);
  const Checked<Callee> callee =
      refusal ? Checked<Callee>(*refusal) : choose_way(client.request(), hosts_);
  if (!callee) {
    refusal = callee.error();
  } else if (is_tunnel) {
    refusal = co_await serve_tunnel(client.channel(), client.peer(), *callee, opened);
  } else {
    refusal = co_await forward(client, *callee);
  }
  if (is_tunnel && refusal) {
    complain(refusal->detail());  // few programs show the body of an answer to CONNECT
    client.make_last();
  }
  if (refusal) {
    co_await reject(client, *refusal);
  } else if (is_tunnel) {
    client.cut();
  }
}

Async<> Switchboard::reject(http::Exchange& client, Refusal refusal) {
  return client.send(problem_response(refusal));
}

}  // namespace picket::worker
