#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <mutex>
#include <utility>

#include "proxy/net/loop.hpp"

namespace picket::net {

class Budget;

/// A part of a budget, which goes back when this ends. False if none was to be had.
class Share {
 public:
  Share() = default;
  Share(Share&& other) noexcept
      : budget_(std::exchange(other.budget_, nullptr)), amount_(std::exchange(other.amount_, 0)) {}
  Share& operator=(Share&& other) noexcept {
    Share taken(std::move(other));
    std::swap(budget_, taken.budget_);
    std::swap(amount_, taken.amount_);
    return *this;
  }
  ~Share() { shrink_to(0); }

  explicit operator bool() const { return budget_ != nullptr; }
  bool is_of(const Budget& budget) const { return budget_ == &budget; }
  std::uint64_t amount() const { return amount_; }

  /// Adds a share of the same budget, and says whether it was one.
  bool add(Share more);
  /// Moves so much of it into a share of its own.
  Share split(std::uint64_t amount);
  void shrink_to(std::uint64_t amount);

 private:
  friend class Budget;
  Share(Budget& budget, std::uint64_t amount) : budget_(&budget), amount_(amount) {}

  Budget* budget_ = nullptr;
  std::uint64_t amount_ = 0;
};

/// Asked a few times a second while a wait lasts.
using IsWanted = std::function<bool()>;

/// A quantity that threads share, such as bytes or descriptors. Whoever wants more than there is in
/// all gets all. While nobody waits, taking and giving back are one atomic change each.
class Budget {
 public:
  enum class Turn : std::uint8_t { urgent, usual };

  explicit Budget(std::uint64_t capacity) : capacity_(capacity), free_(capacity) {}

  /// Before anything is taken.
  void set_capacity(std::uint64_t capacity) { free_ = capacity_ = capacity; }
  std::uint64_t capacity() const { return capacity_; }
  std::uint64_t free() const { return free_; }
  bool has_waiters() const { return has_waiters_; }

  /// Fails if others wait, or if less than `leaving` would be left.
  Share try_take(std::uint64_t amount, std::uint64_t leaving = 0) {
    return has_waiters_ ? Share() : subtract(amount, leaving);
  }

  /// Waits in line, so that a large amount is not starved. The caller must hold none of this
  /// budget.
  Async<Share> take(std::uint64_t amount, IsWanted is_wanted, Turn turn = Turn::usual);

 private:
  friend class Share;

  struct Waiter {
    std::uint64_t amount;
    Bell bell;
    Share granted;
  };

  Share subtract(std::uint64_t amount, std::uint64_t leaving);
  void give_back(std::uint64_t amount);
  void serve_waiters();

  std::uint64_t capacity_;
  std::atomic<std::uint64_t> free_;
  std::atomic<bool> has_waiters_ = false;
  std::mutex mutex_;
  std::array<std::list<Waiter*>, 2> lines_;  // by Turn
};

inline void Share::shrink_to(std::uint64_t amount) {
  if (amount < amount_) {
    budget_->give_back(std::exchange(amount_, amount) - amount);
  }
}

}  // namespace picket::net
