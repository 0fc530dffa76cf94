#include "proxy/http/pool.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "proxy/net/budgets.hpp"

namespace picket::http {
namespace {

using namespace std::chrono_literals;

constexpr Duration careful_idle = 1s;
constexpr Duration longest_idle = 4s;  // under the 5 s after which Node and Apache close
constexpr std::size_t most_idle = 512;

}  // namespace

Pool::Shelf& Pool::shelf_for(const Endpoint& endpoint) {
  const auto found = std::ranges::find(shelves_, endpoint, &Shelf::endpoint);
  return found != shelves_.end() ? *found : shelves_.emplace_back(Shelf{.endpoint = endpoint});
}

std::unique_ptr<Channel> Pool::take_idle(const Endpoint& endpoint, Reuse reuse) {
  std::deque<Idle>& idle = shelf_for(endpoint).idle;
  while (reuse != Reuse::none && !idle.empty()) {
    if (reuse == Reuse::careful && net::Clock::now() - idle.back().since >= careful_idle) {
      break;
    }
    std::unique_ptr<Channel> channel = std::move(idle.back().channel);
    idle.pop_back();
    // Input on an idle connection is a close, or bytes that would be taken for the next answer.
    if (reuse == Reuse::careful ? channel->stream().is_quiet()
                                : channel->fill() == net::Io::blocked) {
      return channel;
    }
  }
  return nullptr;
}

Async<Result<Connection, net::NotSent>> Pool::acquire(const Endpoint& endpoint, Reuse reuse,
                                                      net::Timeout timeout) {
  if (auto channel = take_idle(endpoint, reuse)) {
    co_return Connection{std::move(channel), true};
  }
  const net::Deadline deadline(timeout);
  auto stream = co_await net::connect(endpoint.address, deadline);
  if (!stream) {
    co_return stream.error();
  }
  if (endpoint.tls) {
    const auto error = co_await stream->start_tls(*endpoint.tls, &endpoint.address, deadline);
    if (error) {
      co_return net::NotSent{
          fmt::format("cannot connect to {}: {}", endpoint.address.text(), error->message)};
    }
  }
  co_return Connection{std::make_unique<Channel>(std::move(*stream))};
}

void Pool::release(const Endpoint& endpoint, std::unique_ptr<Channel> channel) {
  net::Share descriptor = net::descriptors.try_take(1, 2 * net::spare_descriptors());
  if (!descriptor || !endpoint.reuses_connections || !channel->input().empty() ||
      channel->fill() != net::Io::blocked) {
    return;
  }
  std::deque<Idle>& idle = shelf_for(endpoint).idle;
  if (idle.size() == most_idle) {
    idle.pop_front();
  }
  idle.push_back({std::move(channel), net::Clock::now(), std::move(descriptor)});
}

Async<> Pool::tend() {
  while (!net::Loop::current().is_stopping()) {
    co_await net::sleep({.span = 500ms, .grace = 0s});
    const bool is_short = net::descriptors.free() < 2 * net::spare_descriptors();
    const net::Instant oldest = net::Clock::now() - (is_short ? Duration{} : longest_idle);
    for (Shelf& shelf : shelves_) {
      while (!shelf.idle.empty() && shelf.idle.front().since < oldest) {
        shelf.idle.pop_front();
      }
    }
    shelves_.remove_if([](const Shelf& shelf) { return shelf.idle.empty(); });
  }
}

}  // namespace picket::http
