#pragma once

#include <chrono>
#include <coroutine>
#include <functional>
#include <memory>
#include <vector>

#include "policy/base/time.hpp"
#include "proxy/net/async.hpp"

namespace picket::net {

using Clock = std::chrono::steady_clock;
using Instant = Clock::time_point;

/// How long a wait may take.
struct Timeout {
  Duration span;
  Duration grace = forever;  // how long after the loop was told to stop it ends at the latest
  bool is_serving = false;   // it serves clients, so its grace does not end it during `wind_down`
};

struct Deadline {
  explicit Deadline(Timeout timeout)
      : at(Clock::now() + timeout.span), grace(timeout.grace), is_serving(timeout.is_serving) {}

  Instant at;
  Duration grace;
  bool is_serving;
};

/// An event loop. All that is made on it is used on its thread only, except for `post`.
class Loop {
 public:
  Loop();
  ~Loop();

  /// The loop that runs on this thread.
  static Loop& current();

  /// Runs `start`, and then the loop, until `stop` was called and all that was spawned has ended.
  void run(const std::function<void()>& start);

  /// Sees `work` through to its end.
  void spawn(Async<> work);

  /// Runs `work` on the loop's thread. Safe to call from any thread.
  void post(std::function<void()> work);

  /// Shortens each wait, present or future, to its grace.
  void stop();
  /// Begins to stop: each grace counts from now. But listeners and serving waits go on until
  /// `stop`.
  void wind_down();
  /// After either.
  bool is_stopping() const;

  struct State;
  State& state() { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

/// Where one coroutine waits to be woken. Copies refer to the same place. Its timer is only moved
/// when a deadline comes nearer, so a busy connection hardly touches it.
class Waker {
 public:
  struct State;

  struct Awaiter {
    State& state;
    Deadline deadline;

    static bool await_ready() { return false; }
    void await_suspend(std::coroutine_handle<> waiter) const;

    /// False if the deadline came first.
    bool await_resume() const;
  };

  Waker();

  Awaiter wait(Deadline deadline) const { return {*state_, deadline}; }

  /// Runs the waiter, if there is one, until it next waits.
  void wake() const;

 private:
  std::shared_ptr<State> state_;
};

/// A Waker that any thread may wake. A mutex must keep it from being destroyed during `ring`.
class Bell {
 public:
  Waker::Awaiter wait(Deadline deadline) const { return waker_.wait(deadline); }
  void ring() const {
    loop_->post([waker = waker_] { waker.wake(); });
  }

 private:
  Loop* loop_ = &Loop::current();
  Waker waker_;
};

/// Awaiting it lets all else that is ready run first. Requests that each wait so before they send
/// do their sending together, and the kernel's code and picket's each stay in the processor's
/// caches.
struct EndOfTurn : std::suspend_always {
  static void await_suspend(std::coroutine_handle<> waiter);
};

/// Returns early if the loop stops and the timeout's grace is over.
Async<> sleep(Timeout timeout);

/// Calls `handler` on this loop for each of the signals, until the returned object is destroyed.
[[nodiscard]] std::shared_ptr<void> handle_signals(const std::vector<int>& signals,
                                                   std::function<void(int)> handler);

}  // namespace picket::net
