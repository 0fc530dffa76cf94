#include "proxy/node/acceptor.hpp"

#include <fmt/core.h>

namespace picket::node {
namespace {

/// At most so many connections beyond the limit are told why. Any more are just closed.
constexpr std::size_t most_turned_away = 256;

}  // namespace

Async<> Acceptor::accept_from(net::Listener listener) {
  for (std::size_t turn = 0;; ++turn) {
    auto accepted = co_await listener.accept();
    if (!accepted) {
      co_return;
    }
    const std::size_t most = limit();
    if (open_ >= most + std::min(most_turned_away, most_ / 8)) {
      continue;
    }
    const bool is_turned_away = open_++ >= most;
    const Server server = servers_[turn % servers_.size()];
    const auto connection = std::make_shared<net::Accepted>(std::move(*accepted));
    server.loop->post([this, server, connection, is_turned_away] {
      server.loop->spawn(serve(std::move(*connection), *server.handler, is_turned_away));
    });
  }
}

Async<> Acceptor::serve(net::Accepted accepted, http::Handler& handler, bool is_turned_away) {
  const std::optional<net::TlsContext> tls = settings_.get()->tls;
  std::optional<Refusal> turn_away;
  if (is_turned_away) {
    turn_away.emplace(Code::overloaded, fmt::format("all {} connections are in use", limit()));
  }
  co_await http::serve(std::move(accepted), tls, handler, std::move(turn_away));
  --open_;
}

}  // namespace picket::node
