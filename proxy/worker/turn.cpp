#include "proxy/worker/turn.hpp"

#include <fmt/core.h>

#include <csignal>

#include "proxy/net/random.hpp"
#include "proxy/telemetry/log.hpp"
#include "proxy/worker/claim_files.hpp"
#include "proxy/worker/claim_socket.hpp"
#include "proxy/worker/forwarder.hpp"
#include "proxy/worker/lease.hpp"
#include "proxy/worker/watch.hpp"

namespace picket::worker {
namespace {

using namespace std::chrono_literals;
using cli::exit_failure;
using cli::text_of;
using telemetry::log_message;

constexpr int exit_try_later = 75;  // EX_TEMPFAIL
constexpr int exit_timed_out = 124;

/// What the node is to be told.
struct Report {
  int status = 0;
  std::string error;   // empty after a success
  std::string result;  // JSON, or empty
};

TurnEnd end_without_claim(const Reply& reply) {
  using enum TurnEnd::Kind;
  log_message(reply.is_ok() ? "the pool has nothing ready" : reply.problem);
  if (reply.is_ok()) {
    return {pool_empty, exit_try_later};
  }
  if (reply.code == "task_held" || reply.code == "fence_draining" || reply.code == "lease_ended") {
    return {not_now, exit_try_later};
  }
  if (reply.code == "task_finished" && text_of(reply.json, "state") == "completed") {
    return {hopeless, 0};
  }
  return {reply.should_retry ? unreachable : hopeless,
          reply.code == "bad_request" ? cli::exit_usage : exit_failure};
}

Report report_on(const Ended& ended, const Orders& orders, const PrivateFolder& folder) {
  if (ended.has_timed_out) {
    return {exit_timed_out, "timed out after " + format_duration(known(orders.timeout))};
  }
  if (ended.status != 0) {
    return {ended.status, fmt::format("exit status {}", ended.status)};
  }
  const Result<std::string> result = read_result(folder);
  if (!result) {
    log_message(result.error().message);
    return {exit_failure, result.error().message};
  }
  return {.result = *result};
}

/// Programs swallow errors, so one that has succeeded may still have met these.
void warn_of_doubt(const std::string& task, const Json& ended) {
  if (const std::string ids = text_of(ended, "blocked_by"); !ids.empty()) {
    log_message(
        fmt::format("{} is blocked until one of these writes is resolved: {}", quote(task), ids));
  } else if (const std::string doubts = text_of(ended, "in_doubt"); !doubts.empty()) {
    log_message(fmt::format("the claim on {} has ended with no result of these writes: {}",
                            quote(task), doubts));
  }
}

RunClaim run_claim_of(const Orders& orders, const HeldLease& lease) {
  return {lease.task(), lease.token(), orders.client.api().url(), orders.ca_file,
          orders.client.secret().value_or("")};
}

/// Gives the signals their usual effect again, and lets the loop handle one that has just been
/// caught. It would else be lost with its handler.
Async<> stop_catching(const std::vector<int>& signals) {
  for (const int signal : signals) {
    std::signal(signal, SIG_DFL);
  }
  co_await net::sleep({.span = 1ms});
  co_await net::EndOfTurn{};
}

class Turn {
 public:
  explicit Turn(const Orders& orders) : orders_(orders) {}

  static Async<> take_into(const Orders& orders, TurnEnd& end) {
    Turn turn(orders);
    end = co_await turn.take();
  }

 private:
  Async<TurnEnd> take() {
    if (orders_.proxy) {
      const auto opened = co_await Forwarder::open(orders_);
      if (!opened) {
        log_message(opened.error().message);
        co_return TurnEnd{TurnEnd::Kind::unreachable, exit_failure};
      }
      forwarder_ = *opened;
    }
    const net::Instant asked_at = net::Clock::now();
    const Reply claim = co_await send_patiently(new_claiming(), 1s);
    if (!claim.is_ok() || claim.json.is_null()) {
      co_return end_without_claim(claim);
    }
    HeldLease lease(orders_.client, claim.json, orders_.ttl, asked_at);
    // Such a node would take no completion, so that the command would be run again.
    if (!claim.json.contains("steps_round")) {
      log_message("the node is older than this command; upgrade it first");
      co_await lease.release("");
      co_return TurnEnd{TurnEnd::Kind::hopeless, exit_failure};
    }
    // After a wait, only a renewal tells how much of the lease is left.
    if (lease.is_renewal_due()) {
      if (forwarder_) {
        co_await forwarder_->refresh();
      }
      const Reply renewal = co_await lease.renew(orders_.ttl / 2);
      if (!renewal.is_ok()) {
        log_message(renewal.problem);
        co_return TurnEnd{TurnEnd::Kind::worked, exit_try_later};
      }
    }
    // From here on a signal does not end picket, which has files to remove and a claim to end.
    const std::vector<int> signals = unless_ignored({SIGHUP, SIGINT, SIGQUIT, SIGTERM});
    const auto handling = net::handle_signals(signals, [this](int) { on_interruption(); });
    const std::optional<Report> report = co_await work(lease, claim.json);
    is_finishing_ = true;
    int status = exit_try_later;
    if (report) {
      status = co_await finish(lease, *report);
    }
    co_await stop_catching(signals);
    co_return TurnEnd{is_interrupted_ ? TurnEnd::Kind::interrupted : TurnEnd::Kind::worked, status};
  }

  http::Fetch new_claiming() const {
    http::Fetch claiming = orders_.claiming;
    claiming.head.headers.add(key_header, net::random_key());
    return claiming;
  }

  void on_interruption() {
    is_interrupted_ = true;
    if (is_finishing_) {
      net::Loop::current().wind_down();  // so that the call under way is the last
    }
  }

  /// Nothing if the claim is not to be ended, as with `watch`.
  Async<std::optional<Report>> work(HeldLease& lease, const Json& claim) {
    PrivateFolder folder;
    const Result<Launch> launch = prepare(lease, claim, folder);
    if (!launch) {
      log_message(launch.error().message);
      co_return Report{126, launch.error().message};
    }
    const ClaimSocket socket(run_claim_of(orders_, lease), *launch);
    const std::function<void()> on_renewal = [this] {
      if (forwarder_) {
        net::Loop::current().spawn(forwarder_->refresh());
      }
    };
    const std::optional<Ended> ended = co_await watch(lease, *launch, orders_.timeout, on_renewal);
    if (forwarder_ && !forwarder_->has_reached_node() && !socket.was_asked()) {
      log_message(
          "nothing was fenced: no request of the command's reached the node under its token. Each "
          "host that it writes to needs an [[origin]], and a program that ignores https_proxy "
          "needs --isolate");
    }
    if (!ended) {
      co_return std::nullopt;
    }
    is_interrupted_ = is_interrupted_ || ended->was_interrupted;
    co_return report_on(*ended, orders_, folder);
  }

  Result<Launch> prepare(const HeldLease& lease, const Json& claim, PrivateFolder& folder) const {
    Result<Variables> variables = hand_over(claim, folder);
    if (!variables) {
      return variables.error();
    }
    (*variables)["PICKET_API"] = orders_.client.api().url();
    if (!orders_.ca_file.empty()) {
      (*variables)["PICKET_CA_FILE"] = orders_.ca_file;
    }
    Launch launch{
        .command = orders_.command, .variables = std::move(*variables), .is_own_group = true};
    if (forwarder_) {
      forwarder_->start(lease.task(), lease.token(), folder, launch);
    }
    return launch;
  }

  /// Ends the claim, and gives picket's own exit status.
  Async<int> finish(HeldLease& lease, Report report) const {
    if (lease.is_completed()) {
      co_return report.status;
    }
    const bool completes = report.status == 0 && !orders_.always_releases;
    auto ending = completes            ? lease.complete(report.result)
                  : report.status == 0 ? lease.release_afresh()
                                       : lease.release(report.error);
    const Reply ended = co_await ending;
    if (ended.code == "conflict") {
      co_return co_await release_in_doubt(lease, text_of(ended.json, "in_doubt"));
    }
    warn_of_doubt(lease.task(), ended.json);
    if (ended.is_ok() || lease.is_completed()) {
      co_return report.status;
    }
    log_message(fmt::format("cannot {} {}: {}", completes ? "complete" : "release",
                            quote(lease.task()), ended.problem));
    if (completes && (ended.code == "bad_request" || ended.code == "body_too_large")) {
      const std::string error = "the node has refused PICKET_RESULT_FILE: " + ended.problem;
      co_await lease.release(error);
      co_return exit_failure;
    }
    co_return report.status != 0 ? report.status : exit_try_later;
  }

  static Async<int> release_in_doubt(HeldLease& lease, std::string writes) {
    log_message(fmt::format(
        "{} is not done: its command has succeeded, but has no result of {}. `picket operations "
        "show ID` tells of a write, and `picket heard ID` lets a command go on without its result",
        quote(lease.task()), writes));
    const std::string error = "in doubt about " + writes;
    const Reply released = co_await lease.release(error);
    if (!text_of(released.json, "blocked_by").empty()) {
      warn_of_doubt(lease.task(), released.json);
    }
    co_return exit_try_later;
  }

  const Orders& orders_;
  std::shared_ptr<Forwarder> forwarder_;
  bool is_interrupted_ = false;
  bool is_finishing_ = false;
};

}  // namespace

TurnEnd take_turn(const Orders& orders) {
  TurnEnd end{TurnEnd::Kind::hopeless, exit_failure};
  cli::block_on([&] { return Turn::take_into(orders, end); });
  return end;
}

}  // namespace picket::worker
