// picket run: any command as a fenced worker.

#include <fmt/core.h>

#include <csignal>
#include <random>

#include "policy/base/percent.hpp"
#include "proxy/cli/api_command.hpp"
#include "proxy/cli/command.hpp"
#include "proxy/cli/lease.hpp"
#include "proxy/cli/output.hpp"
#include "proxy/cli/process.hpp"
#include "proxy/config/url.hpp"
#include "proxy/telemetry/log.hpp"

namespace picket::cli {
namespace {

using namespace std::chrono_literals;
using telemetry::log_message;

constexpr int exit_try_later = 75;  // EX_TEMPFAIL

Duration until(net::Instant instant) {
  return std::max(std::chrono::floor<Duration>(instant - net::Clock::now()), Duration{});
}

/// Not those that picket was started to ignore, as by nohup: the command is to ignore them too.
std::vector<int> signals_to_watch() {
  std::vector<int> signals{SIGCHLD};
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2}) {
    struct sigaction action{};
    if (::sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) {
      signals.push_back(signal);
    }
  }
  return signals;
}

/// Keeps a command running for as long as its lease is certain, and no longer.
class Watch {
 public:
  Watch(HeldLease& lease, const Launch& launch)
      : lease_(lease),
        signals_(
            net::handle_signals(signals_to_watch(), [this](int signal) { on_signal(signal); })),
        process_(launch) {}

  /// The command's exit status, or nothing if it had to be stopped.
  Async<std::optional<int>> run() {
    Async<> renewing = keep_renewing();
    while (!process_.poll() && !is_refused_ && net::Clock::now() < lease_.stop_at()) {
      if (process_.was_suspended()) {
        process_.resume();
      }
      co_await changed_.wait(net::Deadline({until(lease_.stop_at()) + 1ms}));
    }
    const std::optional<int> status = process_.poll();
    is_over_ = true;
    renewer_.wake();
    if (!status) {
      log_message(fmt::format("stopping the command, as the lease on {} {}: {}",
                              quote(lease_.task()), is_refused_ ? "is lost" : "cannot be renewed",
                              problem_));
      co_await stop();
    }
    co_await renewing;
    co_return status;
  }

 private:
  void on_signal(int signal) {
    if (signal == SIGCHLD) {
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
      }
      if (is_refused_) {
        changed_.wake();
      } else if (!is_over_) {
        co_await renewer_.wait(
            net::Deadline({std::clamp<Duration>(lease_.grace() / 4, 5ms, 250ms)}));
      }
    }
  }

  Async<> stop() {
    const net::Instant kill_at = std::min(lease_.kill_at(), net::Clock::now() + lease_.grace());
    process_.signal_group(SIGTERM);
    while ((!process_.poll() || process_.is_group_alive()) && net::Clock::now() < kill_at) {
      co_await changed_.wait(net::Deadline({std::min<Duration>(until(kill_at), 20ms)}));
    }
    process_.signal_group(SIGKILL);
    process_.wait();
  }

  HeldLease& lease_;
  net::Waker changed_;
  net::Waker renewer_;
  std::shared_ptr<void> signals_;
  Process process_;
  std::string problem_ = "no renewal came in time";
  bool is_refused_ = false;
  bool is_over_ = false;
};

Async<std::optional<int>> run_under(HeldLease& lease, const Launch& launch) {
  constexpr std::size_t largest_variable = 127 * kib;  // Linux takes 128 KiB, with the name
  if (launch.variables.at("PICKET_PAYLOAD").size() > largest_variable) {
    log_message("the task's payload is too large for PICKET_PAYLOAD, which takes " +
                format_size(largest_variable));
    co_return 126;
  }
  Watch watch(lease, launch);
  co_return co_await watch.run();
}

class Run {
 public:
  explicit Run(const Arguments& arguments)
      : arguments_(arguments), client_(arguments), ttl_(arguments.duration("--ttl", 30s)) {
    if (arguments.has("--task") == arguments.has("--pool")) {
      throw UsageError("give either --task or --pool");
    }
    if (ttl_ < 100ms) {
      throw UsageError("--ttl: must be at least 100ms");
    }
    if (const auto url = arguments.find("--proxy")) {
      proxy_ = accept("--proxy", config::parse_server_url(*url));
    }
    Json body = body_of(claim_fields(), arguments);
    body["ttl_ms"] = ttl_.count();
    claiming_ = client_.post("/v1/claims", body, arguments.duration("--wait", {}));
    std::random_device random;
    claiming_.head.headers.add(key_header,
                               fmt::format("run-{}-{}-{}", random(), random(), random()));
  }

  Async<> run_into(int& status) { status = co_await run(); }

 private:
  Async<int> run() {
    const net::Instant asked_at = net::Clock::now();
    const Reply claim = co_await send_patiently(claiming_, 1s);
    if (!claim.is_ok() || claim.json.is_null()) {
      co_return status_without_claim(claim);
    }
    HeldLease lease(client_, claim.json, ttl_, asked_at);
    // After a wait, only a renewal tells how much of the lease is left.
    if (lease.is_renewal_due()) {
      const Reply renewal = co_await lease.renew(ttl_ / 2);
      if (!renewal.is_ok()) {
        log_message(renewal.problem);
        co_return exit_try_later;
      }
    }
    const Launch launch = launch_for(lease, claim.json);
    const std::optional<int> status = co_await run_under(lease, launch);
    if (!status) {
      co_return exit_try_later;
    }
    const std::string error = *status == 0 ? "" : fmt::format("exit status {}", *status);
    const bool completes = *status == 0 && !arguments_.has("--release");
    const Reply ended = co_await lease.end(completes, error);
    if (!ended.is_ok()) {
      log_message(fmt::format("cannot {} {}: {}", completes ? "complete" : "release",
                              quote(lease.task()), ended.problem));
    }
    co_return *status != 0 || ended.is_ok() ? *status : exit_try_later;
  }

  static int status_without_claim(const Reply& reply) {
    log_message(reply.is_ok() ? "the pool has nothing ready" : reply.problem);
    if (reply.code == "task_finished") {
      return text_of(reply.json, "state") == "completed" ? 0 : exit_failure;
    }
    if (reply.code == "bad_request") {
      return exit_usage;
    }
    const bool can_come_later = reply.is_ok() || reply.code == "task_held" ||
                                reply.code == "fence_draining" || reply.code == "lease_ended";
    return can_come_later ? exit_try_later : exit_failure;
  }

  Launch launch_for(const HeldLease& lease, const Json& claim) const {
    Launch launch{.command = arguments_.all("COMMAND"),
                  .variables = {{"PICKET_TASK", lease.task()},
                                {"PICKET_TOKEN", lease.token()},
                                {"PICKET_PAYLOAD", dump(member_of(claim, "payload"))}},
                  .is_own_group = true};
    if (proxy_) {
      launch.variables["http_proxy"] = launch.variables["HTTP_PROXY"] =
          fmt::format("{}://{}:{}@{}", proxy_->is_tls ? "https" : "http",
                      percent_encode(lease.task()), lease.token(), proxy_->authority);
      // An exception for the upstream's host would let writes go round the fence unseen.
      launch.variables["no_proxy"] = launch.variables["NO_PROXY"] = "";
    }
    return launch;
  }

  const Arguments& arguments_;
  Client client_;
  Duration ttl_;
  std::optional<Upstream> proxy_;
  http::Fetch claiming_;
};

int run_command(const Arguments& arguments) {
  Run run(arguments);
  int status = exit_failure;
  block_on([&] { return run.run_into(status); });
  return status;
}

}  // namespace

void add_run_command(Commands& commands) {
  std::vector<Option> options = options_of(claim_fields());
  options.insert(
      options.end(),
      {{"--ttl", "DURATION", "The lease, which is renewed while COMMAND runs [30s]"},
       {"--release", "", "Release the task on success, for a recurring lock", Option::Kind::flag},
       {"--proxy", "URL", "picket's proxy: sets http_proxy, with the task and token in it"},
       {"COMMAND", "", "Gets PICKET_TASK, PICKET_TOKEN and PICKET_PAYLOAD", Option::Kind::rest}});
  commands.push_back({"run", "Run a command under a claim; exit 75 if there is none to be had",
                      "picket run --pool crawl --wait 1m -- ./crawl.sh",
                      with_client_options(options, false), run_command});
}

}  // namespace picket::cli
