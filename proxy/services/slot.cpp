#include "proxy/services/slot.hpp"

#include <algorithm>
#include <utility>

#include "policy/shares.hpp"
#include "proxy/net/budgets.hpp"

namespace picket {
namespace {

using namespace std::chrono_literals;

/// A route that is short of slots and has had no answer for so long is not waited for.
constexpr Duration longest_lull = 1s;

constexpr std::string_view route_is_full =
    "the route has as many requests at its upstream as max_in_flight allows";
constexpr std::string_view no_descriptors =
    "the upstream has its whole share of the descriptors that picket may open";

}  // namespace

bool Slot::is_route_full() const {
  return route_.max_in_flight && loads_.route->requests >= *route_.max_in_flight;
}

std::string_view Slot::shortage() const {
  if (is_route_full()) {
    return route_is_full;
  }
  const std::size_t of_route = loads_.route->requests;
  const std::size_t requests = loads_.upstream->requests;
  if (!may_take_descriptors({requests + loads_.upstream->recordings, of_route},
                            net::descriptors.free())) {
    return no_descriptors;
  }
  const std::size_t most = settings_.max_connections;
  if (loads_.has_rivals &&
      !may_take_connection({requests, of_route}, most - std::min(most, services_.slots.load()))) {
    return "the upstream has its whole share of max_connections";
  }
  return "";
}

bool Slot::is_worth_waiting() const {
  if (use_ == Use::probe) {
    return true;
  }
  if (is_route_full()) {
    return false;
  }
  const net::Instant now = net::Clock::now();
  net::Instant since = net::Instant::max();
  return loads_.route->short_since.compare_exchange_strong(since, now) ||
         now - since < longest_lull;
}

/// Each who waits holds a client's connection, which the clients of other upstreams may need.
bool Slot::has_room_to_wait() const {
  const std::size_t present = loads_.upstream->requests + loads_.upstream->waiters;
  const std::size_t most =
      std::min<std::size_t>(settings_.max_connections, net::descriptors.capacity() / 5 * 3);
  return use_ == Use::probe || !loads_.has_rivals ||
         (present < most - most / 16 && net::descriptors.free() > net::spare_descriptors() * 3 / 2);
}

std::string_view Slot::why_hopeless() const {
  const std::string_view cause = shortage();
  return cause.empty() || (is_worth_waiting() && has_room_to_wait()) ? "" : cause;
}

bool Slot::try_take() {
  if (!shortage().empty()) {
    return false;
  }
  const bool records = use_ == Use::recorded_call;
  net::Share descriptors = net::descriptors.try_take(records ? 2 : 1);
  if (!descriptors) {
    return false;
  }
  if (loads_.route->requests++ >= route_.max_in_flight.value_or(SIZE_MAX)) {
    --loads_.route->requests;  // another thread was quicker
    return false;
  }
  ++services_.slots;
  ++loads_.upstream->requests;
  if (records) {
    ++loads_.upstream->recordings;
  }
  descriptors_ = std::move(descriptors);
  is_counted_ = true;
  return true;
}

Async<std::string_view> Slot::wait(Duration patience, net::IsWanted is_wanted) {
  const net::Instant until = net::Clock::now() + patience;
  bool is_taken = try_take();
  if (!is_taken && has_room_to_wait()) {
    ++loads_.upstream->waiters;
    while (!is_taken && is_worth_waiting() && net::Clock::now() < until && is_wanted() &&
           !net::Loop::current().is_stopping()) {
      co_await net::sleep({.span = 20ms, .grace = 0s});
      is_taken = try_take();
    }
    --loads_.upstream->waiters;
  }
  const std::string_view cause = shortage();
  co_return is_taken ? "" : cause.empty() ? no_descriptors : cause;
}

void Slot::note_answer() {
  loads_.route->short_since.store(net::Instant::max(), std::memory_order_relaxed);
  stop_counting();
}

void Slot::stop_counting() {
  if (std::exchange(is_counted_, false)) {
    --loads_.route->requests;
    --services_.slots;
    --loads_.upstream->requests;
    if (use_ == Use::recorded_call) {
      --loads_.upstream->recordings;
    }
  }
}

void Slot::give_back() {
  stop_counting();
  descriptors_.shrink_to(0);
}

}  // namespace picket
