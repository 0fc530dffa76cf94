#include "proxy/node/door.hpp"

#include <fmt/core.h>

namespace picket::node {
namespace {

/// So many connections beyond the limit are told why. Any more are just closed.
constexpr std::size_t most_turned_away = 256;

}  // namespace

Async<> Door::admit_from(net::Listener listener) {
  while (true) {
    auto accepted = co_await listener.accept();
    if (!accepted) {
      co_return;
    }
    const std::size_t limit = settings_.get()->max_connections;
    std::optional<Refusal> turn_away;
    if (open_ >= limit) {
      turn_away.emplace(Code::overloaded, fmt::format("all {} connections are in use", limit));
    }
    if (open_ < limit + most_turned_away) {
      net::Loop::current().spawn(serve(std::move(*accepted), std::move(turn_away)));
    }
  }
}

Async<> Door::serve(net::Accepted accepted, std::optional<Refusal> turn_away) {
  ++open_;
  const std::optional<net::TlsContext> tls = settings_.get()->tls;
  co_await http::serve(std::move(accepted), tls, handler_, std::move(turn_away));
  --open_;
}

}  // namespace picket::node
