#include "proxy/services/slices.hpp"

namespace picket {
namespace {

int& paced_jobs() {
  thread_local int count = 0;
  return count;
}

}  // namespace

Pace::Pace(const net::Stream* client) : client_(client) { ++paced_jobs(); }

Pace::~Pace() { --paced_jobs(); }

Async<std::optional<Refusal>> Pace::rest() {
  using namespace std::chrono_literals;
  // A slice that was held up for long, as by a failover, has not used that time itself.
  const auto took = std::min<net::Clock::duration>(net::Clock::now() - began_at_, 500ms);
  const net::Timeout pause{.span = std::chrono::ceil<Duration>(took * (3 * paced_jobs() - 1)),
                           .grace = 0s};
  co_await net::sleep(pause);
  began_at_ = net::Clock::now();
  if (net::Loop::current().is_stopping() || (client_ != nullptr && client_->has_peer_left())) {
    co_return Refusal(Code::overloaded, "picket is stopping, and has done only a part of this");
  }
  co_return std::nullopt;
}

}  // namespace picket
