#include "proxy/node/acceptor.hpp"

#include <fmt/core.h>

#include "proxy/net/budgets.hpp"

namespace picket::node {
namespace {

/// At most so many connections beyond the limit are told why. Any more are just closed.
constexpr std::size_t most_turned_away = 256;

}  // namespace

net::Share Acceptor::try_admit() const {
  return open_ < limit() ? net::descriptors.try_take(1, spare_) : net::Share();
}

/// A crowd at a sick upstream is soon refused and gone. So for the first second of a shortage of
/// descriptors, new clients wait, as they may want another upstream.
Async<net::Share> Acceptor::admit() {
  using namespace std::chrono_literals;
  net::Share descriptor = try_admit();
  while (!descriptor && open_ < settings_.get()->max_connections) {
    const net::Instant now = net::Clock::now();
    if (now > std::exchange(last_short_at_, now) + 1s) {
      patient_until_ = now + 1s;
    }
    if (now >= patient_until_) {
      break;
    }
    co_await net::sleep({5ms});
    descriptor = try_admit();
  }
  co_return descriptor;
}

Async<> Acceptor::accept_from(net::Listener listener) {
  for (std::size_t turn = 0;; ++turn) {
    auto accepted = co_await listener.accept();
    if (!accepted) {
      co_return;
    }
    net::Share descriptor = co_await admit();
    const bool is_turned_away = !descriptor;
    if (is_turned_away && (open_ >= limit() + std::min(most_turned_away, most_ / 8) ||
                           !descriptor.add(net::descriptors.try_take(1, spare_ * 3 / 4)))) {
      continue;
    }
    ++open_;
    const Server server = servers_[turn % servers_.size()];
    const auto arrival = std::make_shared<Arrival>(
        Arrival{std::move(descriptor), std::move(*accepted), is_turned_away});
    server.loop->post([this, server, arrival] {
      server.loop->spawn(serve(std::move(*arrival), *server.handler));
    });
  }
}

Async<> Acceptor::serve(Arrival arrival, http::Handler& handler) {
  const std::optional<net::TlsContext> tls = settings_.get()->tls;
  std::optional<Refusal> turn_away;
  if (arrival.is_turned_away) {
    turn_away.emplace(Code::overloaded, open_ > limit()
                                            ? fmt::format("all {} connections are in use", limit())
                                            : "no descriptor is left for another connection");
  }
  co_await http::serve(std::move(arrival.accepted), tls, handler, std::move(turn_away));
  --open_;
}

}  // namespace picket::node
