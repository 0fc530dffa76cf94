#include "proxy/net/loop.hpp"

#include <sys/epoll.h>

#include <array>
#include <boost/asio/basic_signal_set.hpp>
#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>

#include "proxy/net/loop_state.hpp"

namespace picket::net {
namespace {

thread_local Loop* current_loop = nullptr;

/// A coroutine that nobody awaits.
struct Detached {
  struct Promise {
    // NOLINTBEGIN(readability-convert-member-functions-to-static): called on an instance
    Detached get_return_object() { return {}; }
    std::suspend_never initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
    // NOLINTEND(readability-convert-member-functions-to-static)
  };
  using promise_type = Promise;
};

Detached see_through(Async<> work, Loop::State& loop) {
  ++loop.running;
  co_await work;
  --loop.running;
  loop.end_if_idle();
}

struct SignalWatch : std::enable_shared_from_this<SignalWatch> {
  asio::basic_signal_set<Executor> set{executor()};
  std::function<void(int)> handler;

  void listen() {
    set.async_wait([weak = weak_from_this()](ErrorCode error, int signal) {
      if (const auto self = weak.lock(); self && !error) {
        self->listen();
        self->handler(signal);
      }
    });
  }
};

}  // namespace

struct Waker::State : std::enable_shared_from_this<State> {
  Loop::State& loop = Loop::current().state();
  asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor> timer{executor()};
  Instant timer_at = Instant::max();
  std::coroutine_handle<> waiter;
  Deadline deadline{Timeout{}};
  bool was_woken = false;

  State() { loop.wakers.insert(this); }
  ~State() { loop.wakers.erase(this); }

  Instant due() const {
    if (!loop.stopped_at || deadline.grace == forever || (deadline.is_serving && !loop.is_closed)) {
      return deadline.at;
    }
    return std::min(deadline.at, *loop.stopped_at + deadline.grace);
  }

  void set_timer() {
    if (!waiter || due() >= timer_at) {
      return;
    }
    timer_at = due();
    timer.expires_at(timer_at);
    timer.async_wait([weak = weak_from_this()](ErrorCode error) {
      if (const auto self = weak.lock(); self && !error) {
        self->on_timer();
      }
    });
  }

  void on_timer() {
    timer_at = Instant::max();
    if (Clock::now() >= due()) {
      resume(false);
    } else {
      set_timer();
    }
  }

  void resume(bool woken) {
    if (waiter) {
      was_woken = woken;
      std::exchange(waiter, {}).resume();
    }
  }
};

Waker::Waker() : state_(std::make_shared<State>()) {}

void Waker::wake() const { state_->resume(true); }

void Waker::Awaiter::await_suspend(std::coroutine_handle<> waiter) const {
  invariant(!state.waiter, "one coroutine waits at a waker");
  state.waiter = waiter;
  state.deadline = deadline;
  state.set_timer();
}

bool Waker::Awaiter::await_resume() const {
  // A stream that always has more to give must still come to an end when the loop stops.
  return state.was_woken && (!state.loop.stopped_at || Clock::now() < state.due());
}

Loop::Loop() : state_(std::make_unique<State>()) {}
Loop::~Loop() = default;

Loop& Loop::current() {
  invariant(current_loop != nullptr, "a loop runs on this thread");
  return *current_loop;
}

void Loop::run(const std::function<void()>& start) {
  current_loop = this;
  const auto keep_running = asio::make_work_guard(state_->context);
  start();
  state_->context.run();
  current_loop = nullptr;
}

void Loop::spawn(Async<> work) { see_through(std::move(work), *state_); }

void Loop::post(std::function<void()> work) { asio::post(state_->context, std::move(work)); }

void Loop::stop() {
  state_->is_closed = true;
  wind_down();
  state_->end_if_idle();
}

void Loop::wind_down() {
  state_->stopped_at = state_->stopped_at.value_or(Clock::now());
  for (Waker::State* waker : state_->wakers) {
    waker->set_timer();
  }
}

bool Loop::is_stopping() const { return state_->stopped_at.has_value(); }

void EndOfTurn::await_suspend(std::coroutine_handle<> waiter) {
  Loop::State& loop = Loop::current().state();
  loop.at_end_of_turn.push_back(waiter);
  if (loop.at_end_of_turn.size() == 1) {
    asio::post(loop.context, [&loop] {
      for (const auto each : std::exchange(loop.at_end_of_turn, {})) {
        each.resume();
      }
    });
  }
}

Async<> sleep(Timeout timeout) {
  const Waker waker;
  co_await waker.wait(Deadline(timeout));
}

std::shared_ptr<void> handle_signals(const std::vector<int>& signals,
                                     std::function<void(int)> handler) {
  auto watch = std::make_shared<SignalWatch>();
  watch->handler = std::move(handler);
  for (const int signal : signals) {
    watch->set.add(signal);
  }
  watch->listen();
  return watch;
}

Poller::Poller(boost::asio::io_context& context)
    : set_(context.get_executor(), ::epoll_create1(EPOLL_CLOEXEC)) {
  dispatch();
}

bool Poller::add(int socket, Watcher& watcher) {
  epoll_event event{.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, .data = {.ptr = &watcher}};
  return ::epoll_ctl(set_.native_handle(), EPOLL_CTL_ADD, socket, &event) == 0;
}

void Poller::remove(int socket) {
  ::epoll_ctl(set_.native_handle(), EPOLL_CTL_DEL, socket, nullptr);
}

void Poller::dispatch() {
  constexpr int most_events = 128;
  std::array<epoll_event, most_events> events;  // left unset: the kernel fills in what is read
  const auto count = static_cast<std::size_t>(
      std::max(::epoll_wait(set_.native_handle(), events.data(), most_events, 0), 0));
  // One watcher's turn can end another's stream.
  std::vector<std::shared_ptr<Watcher>> watchers(count);
  for (std::size_t index = 0; index < count; ++index) {
    watchers[index] = static_cast<Watcher*>(events[index].data.ptr)->shared_from_this();
  }
  for (std::size_t index = 0; index < count; ++index) {
    const std::uint32_t flags = events[index].events;
    watchers[index]->on_ready((flags & EPOLLIN) != 0,
                              (flags & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0);
  }
  set_.async_wait(decltype(set_)::wait_read, [this](boost::system::error_code error) {
    if (!error) {
      dispatch();
    }
  });
}

}  // namespace picket::net
