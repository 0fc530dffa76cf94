#pragma once

#include <concepts>
#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

#include "policy/base/invariant.hpp"
#include "proxy/net/recycler.hpp"

// GCC 12 runs one destructor too many for an aggregate or a lambda that is made inside a co_await
// expression. Give such a value a name first, unless it is trivially destructible.

namespace picket {
namespace detail {

template <class T>
struct ReturnSlot {
  std::optional<T> value;
  template <std::convertible_to<T> Value = T>
  void return_value(Value&& result) {
    value.emplace(std::forward<Value>(result));
  }
  T take() { return std::move(known(value)); }
};

template <>
struct ReturnSlot<void> {
  void return_void() {}
  void take() {}
};

}  // namespace detail

/// A coroutine that starts when it is called, stays on its thread, and must be awaited or handed to
/// Loop::spawn. Nothing cancels it: each wait for a peer has a deadline instead. It stands in for
/// asio::awaitable so that only net/ has to compile Asio.
template <class T = void>
class [[nodiscard]] Async {
 public:
  struct Promise;
  using promise_type = Promise;
  using Handle = std::coroutine_handle<Promise>;

  struct ResumeCaller : std::suspend_always {
    static std::coroutine_handle<> await_suspend(Handle done) noexcept {
      return done.promise().caller;
    }
  };

  struct Promise : detail::ReturnSlot<T>, net::Recycled {
    std::coroutine_handle<> caller = std::noop_coroutine();

    Async get_return_object() { return Async(Handle::from_promise(*this)); }
    std::suspend_never initial_suspend() noexcept { return {}; }
    ResumeCaller final_suspend() noexcept { return {}; }
    void unhandled_exception() { std::terminate(); }
  };

  Async(Async&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Async& operator=(Async&&) = delete;

  ~Async() {
    if (handle_) {
      invariant(handle_.done(), "a coroutine runs to its end");
      handle_.destroy();
    }
  }

  bool await_ready() const { return handle_.done(); }
  void await_suspend(std::coroutine_handle<> caller) { handle_.promise().caller = caller; }
  T await_resume() { return handle_.promise().take(); }

 private:
  explicit Async(Handle handle) : handle_(handle) {}

  Handle handle_;
};

/// Lets one coroutine wait until another on the same thread says so.
class Latch {
 public:
  /// Runs the waiter until it next waits. The latch may be gone by then.
  void open() {
    is_open_ = true;
    std::exchange(waiter_, std::noop_coroutine()).resume();
  }

  void close() { is_open_ = false; }

  struct Awaiter {
    Latch& latch;

    bool await_ready() const { return latch.is_open_; }
    void await_suspend(std::coroutine_handle<> waiter) const { latch.waiter_ = waiter; }
    void await_resume() const {}
  };

  Awaiter wait() { return {*this}; }

 private:
  bool is_open_ = false;
  std::coroutine_handle<> waiter_ = std::noop_coroutine();
};

}  // namespace picket
