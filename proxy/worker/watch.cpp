#include "proxy/worker/watch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "proxy/telemetry/log.hpp"

namespace picket::worker {
namespace {

using namespace std::chrono_literals;
using telemetry::log_message;

/// For a helper that ends with its input, as the `tee` in `job > >(tee log)` does.
constexpr Duration time_to_follow = 250ms;
/// SIGKILL does not end another user's process, or one that a device holds.
constexpr Duration time_to_die = 10s;

Duration until(net::Instant instant) {
  return std::max(std::chrono::floor<Duration>(instant - net::Clock::now()), Duration{});
}

std::vector<int> signals_to_watch() {
  std::vector<int> signals =
      unless_ignored({SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2});
  signals.push_back(SIGCHLD);
  return signals;
}

class Watch {
 public:
  Watch(HeldLease& lease, const Launch& launch, std::function<void()> on_renewal)
      : lease_(lease),
        on_renewal_(std::move(on_renewal)),
        signals_(
            net::handle_signals(signals_to_watch(), [this](int signal) { on_signal(signal); })),
        process_(launch) {}

  Async<std::optional<Ended>> run(std::optional<Duration> timeout) {
    const net::Instant due = timeout ? net::Clock::now() + *timeout : net::Instant::max();
    Async<> renewing = keep_renewing();
    while (!process_.poll() && may_work() && net::Clock::now() < due) {
      const net::Instant next = lease_.is_completed() ? net::Clock::now() + 1h : lease_.stop_at();
      co_await await_change(until(std::min(next, due)) + 1ms);
    }
    const std::optional<int> status = process_.poll();
    std::optional<Ended> ended;
    if (status) {
      ended = {.status = *status,
               .was_interrupted = process_.has_terminal() &&
                                  (*status == 128 + SIGINT || *status == 128 + SIGQUIT)};
      co_await await_group(std::min(time_to_follow, lease_.grace() / 2), true);
    } else if (timeout && may_work()) {
      ended = {.has_timed_out = true};
      log_message("stopping the command, as it has run for " + format_duration(*timeout));
    } else {
      is_over_ = true;
      log_message(fmt::format("stopping the command, as the lease on {} {}: {}",
                              quote(lease_.task()), is_refused_ ? "is lost" : "cannot be renewed",
                              problem_));
    }
    if (status && process_.is_group_alive()) {
      log_message("stopping the processes that the command has left behind");
    }
    const bool has_ended = co_await stop_group();
    is_over_ = true;
    renewer_.wake();
    co_await renewing;
    co_return has_ended ? ended : std::nullopt;
  }

 private:
  bool may_work() const {
    return lease_.is_completed() || (!is_refused_ && net::Clock::now() < lease_.stop_at());
  }

  void on_signal(int signal) {
    if (signal == SIGCHLD) {
      process_.reap_orphans();
      changed_.wake();
    } else if (signal == SIGTSTP) {
      process_.suspend();
      changed_.wake();
    } else {
      process_.signal_group(signal);
    }
  }

  Async<> keep_renewing() {
    while (!is_over_ && !is_refused_) {
      if (lease_.is_renewal_due()) {
        const Reply reply = co_await lease_.renew(until(lease_.stop_at()) / 2 + 1ms);
        is_refused_ = reply.status == 412;
        problem_ = reply.is_ok() ? "no renewal came in time" : reply.problem;
        if (reply.is_ok()) {
          on_renewal_();
        }
      }
      if (is_refused_) {
        changed_.wake();
      } else if (!is_over_) {
        co_await renewer_.wait(
            net::Deadline({std::clamp<Duration>(lease_.grace() / 4, 5ms, 250ms)}));
      }
    }
  }

  Async<> await_change(Duration longest) {
    if (process_.was_suspended() && may_work()) {
      process_.resume();
    }
    co_await changed_.wait(net::Deadline({longest}));
  }

  /// Until the group has ended. If it may still be at work, then not beyond the lease.
  Async<> await_group(Duration longest, bool is_working) {
    const net::Instant latest = net::Clock::now() + longest;
    while (process_.is_group_alive()) {
      const bool needs_lease = is_working && !lease_.is_completed();
      const Duration left = until(needs_lease ? std::min(latest, lease_.kill_at()) : latest);
      if (left == Duration{}) {
        break;
      }
      co_await await_change(std::min<Duration>(left, 20ms));  // only children send a signal
    }
  }

  /// Whether all of it has ended.
  Async<bool> stop_group() {
    if (process_.is_group_alive()) {
      process_.signal_group(SIGTERM);
      co_await await_group(lease_.grace(), true);
    }
    if (process_.is_group_alive()) {
      process_.signal_group(SIGKILL);
      co_await await_group(time_to_die, false);
    }
    if (process_.is_group_alive()) {
      log_message(
          "SIGKILL has not ended all of the command's processes, so its lease is left to expire");
      co_return false;
    }
    co_return true;
  }

  HeldLease& lease_;
  std::function<void()> on_renewal_;
  net::Waker changed_;
  net::Waker renewer_;
  std::shared_ptr<void> signals_;
  Process process_;
  std::string problem_ = "no renewal came in time";
  bool is_refused_ = false;
  bool is_over_ = false;
};

}  // namespace

Async<std::optional<Ended>> watch(HeldLease& lease, const Launch& launch,
                                  std::optional<Duration> timeout,
                                  std::function<void()> on_renewal) {
  Watch watching(lease, launch, std::move(on_renewal));
  co_return co_await watching.run(timeout);
}

}  // namespace picket::worker
