#include "proxy/net/budget.hpp"

#include <algorithm>

namespace picket::net {

bool Share::add(Share more) {
  if (!more) {
    return false;
  }
  invariant(budget_ == nullptr || budget_ == more.budget_, "a share is of one budget");
  budget_ = more.budget_;
  amount_ += std::exchange(more.amount_, 0);
  return true;
}

Share Share::split(std::uint64_t amount) {
  invariant(budget_ != nullptr && amount <= amount_, "a share has what is split off");
  amount_ -= amount;
  return {*budget_, amount};
}

Share Budget::subtract(std::uint64_t amount, std::uint64_t leaving) {
  amount = std::min(amount, capacity_);
  for (std::uint64_t free = free_; free >= amount + leaving;) {
    if (free_.compare_exchange_weak(free, free - amount)) {
      return {*this, amount};
    }
  }
  return {};
}

void Budget::give_back(std::uint64_t amount) {
  free_ += amount;
  if (has_waiters_) {
    const std::scoped_lock lock(mutex_);
    serve_waiters();
  }
}

void Budget::serve_waiters() {
  // Set before `free_` is read: whoever gives back meanwhile then comes here too.
  has_waiters_ = true;
  for (std::list<Waiter*>& line : lines_) {
    for (; !line.empty(); line.pop_front()) {
      Waiter& first = *line.front();
      first.granted = subtract(first.amount, 0);
      if (!first.granted) {
        return;
      }
      first.bell.ring();
    }
  }
  has_waiters_ = false;
}

Async<Share> Budget::take(std::uint64_t amount, IsWanted is_wanted, Turn turn) {
  if (Share share = try_take(amount)) {
    co_return share;
  }
  Waiter waiter{.amount = amount};
  std::list<Waiter*>& line = lines_.at(static_cast<std::size_t>(turn));
  std::list<Waiter*>::iterator place;
  {
    const std::scoped_lock lock(mutex_);
    place = line.insert(line.end(), &waiter);
    serve_waiters();
  }
  while (true) {
    const bool has_rung = co_await waiter.bell.wait(Deadline({std::chrono::milliseconds(250)}));
    const bool gives_up = !has_rung && !is_wanted();
    const std::scoped_lock lock(mutex_);
    if (waiter.granted) {
      break;
    }
    if (gives_up) {
      line.erase(place);
      serve_waiters();
      break;
    }
  }
  co_return std::move(waiter.granted);
}

}  // namespace picket::net
