#include "proxy/worker/runner.hpp"

#include <fmt/core.h>

#include <csignal>

#include "policy/state/liveness.hpp"
#include "proxy/config/environment.hpp"
#include "proxy/telemetry/log.hpp"
#include "proxy/worker/piped.hpp"

namespace picket::worker {
namespace {

using namespace std::chrono_literals;
using cli::Reply;
using cli::text_of;

constexpr Duration attempt_renewal = silence_until_death / 4;
/// Enough for a node to restart.
constexpr Duration usual_patience = 5s;

/// The variables go first: a process that an earlier claim has left behind must be refused.
RunClaim find_claim() {
  const RunClaim inherited{config::own_variable("PICKET_TASK"),
                           config::own_variable("PICKET_TOKEN")};
  const bool has_inherited = !inherited.task.empty() && !inherited.token.empty();
  const auto above = ask_run_above();
  if (!above && !has_inherited) {
    throw std::runtime_error("no_claim: " + above.error().message);
  }
  RunClaim found = above ? above->value_or(RunClaim{}) : RunClaim{};
  if (has_inherited) {
    found.task = inherited.task;
    found.token = inherited.token;
  }
  return found;
}

cli::Arguments with_node_of(const RunClaim& claim, cli::Arguments arguments) {
  if (!claim.api.empty()) {
    arguments.given["--api"] = {claim.api};
    arguments.given["--ca-file"] = {claim.ca_file};
  }
  return arguments;
}

bool is_transient(const Reply& reply) {
  return (reply.should_retry && reply.code.empty()) || reply.code == "overloaded" ||
         reply.code == "ledger_unavailable";
}

}  // namespace

Runner::Runner(const cli::Arguments& arguments)
    : claim_(find_claim()), client_(with_node_of(claim_, arguments)) {
  std::signal(SIGPIPE, SIG_IGN);
}

Json Runner::under_claim(Json fields) const {
  if (has_claim()) {
    fields["task"] = claim_.task;
    fields["token"] = claim_.token;
  }
  return fields;
}

Reply Runner::send(http::Fetch request, Duration patience) const {
  if (!claim_.secret.empty()) {
    request.head.headers.set("Authorization", "Bearer " + claim_.secret);
  }
  const net::Instant until = net::Clock::now() + patience;
  while (true) {
    Reply reply = cli::Client::ask(request);
    if (!is_transient(reply) || net::Clock::now() >= until || PipedCommand::was_signalled()) {
      return reply;
    }
    std::this_thread::sleep_for(200ms);
  }
}

Reply Runner::ask(std::string_view path, const Json& fields, Duration patience,
                  Duration longest) const {
  http::Fetch request = client_.post(path, fields);
  request.timeout.span = longest;
  return send(std::move(request), patience);
}

Reply Runner::begin(const Json& call) const {
  if (Reply failure = tell_unheard(); !failure.is_ok()) {
    return failure;
  }
  const net::Instant asked_at = net::Clock::now();
  Reply reply = ask("/v1/attempts", under_claim(call), usual_patience, 3min);
  const std::string action = text_of(reply.json, "action");
  if (reply.is_ok() && action != "run" && action != "replay" && action != "pass" &&
      action != "record") {
    return {.problem = cli::not_from_api};
  }
  // After a wait or a pause, only a renewal tells whether the attempt still holds its fence.
  if (action == "run" && net::Clock::now() - asked_at >= attempt_renewal) {
    Json fields = {{"ticket", text_of(reply.json, "ticket")}};
    if (text_of(ask("/v1/attempts/renew", fields, usual_patience).json, "state") != "in_flight") {
      fields.update(
          {{"outcome", "not_applied"}, {"cause", "it was admitted too long ago to start"}});
      ask("/v1/attempts/report", fields, usual_patience);
      return {.problem = "the admission has run out before it could be used"};
    }
  }
  return reply;
}

bool Runner::may_have_steps(const std::string& origin) const {
  http::Fetch request = client_.get("/v1/origins");
  request.timeout.span = usual_patience;
  const Reply reply = send(std::move(request), {});
  const Json& origins = cli::member_of(reply.json, "with_steps");
  return !reply.is_ok() || std::find(origins.begin(), origins.end(), origin) != origins.end();
}

std::optional<Error> Runner::say_heard(const std::vector<std::string>& operations) const {
  if (!has_claim()) {
    return Error{"only a claim can have heard of a write, and this process is under no picket run"};
  }
  const Reply reply = ask("/v1/claims/renew", under_claim({{"heard", operations}}), usual_patience);
  if (!reply.is_ok()) {
    return Error{reply.problem};
  }
  const Json& doubts = cli::member_of(reply.json, "in_doubt");
  std::vector<std::string_view> left;
  for (const std::string& id : operations) {
    if (std::find(doubts.begin(), doubts.end(), id) != doubts.end()) {
      left.push_back(id);
    }
  }
  if (left.empty()) {
    return std::nullopt;
  }
  return Error{fmt::format(
      "Still in doubt: {}. A write whose outcome is unknown can be heard of only once it has "
      "settled. Do not make it again: wait, and then say this again.",
      join(left, ", "))};
}

void Runner::say_unheard(const std::string& operation) const {
  std::unique_lock lock(mutex_);
  unheard_.insert(operation);
  lock.unlock();
  tell_unheard();
}

Reply Runner::tell_unheard() const {
  const std::scoped_lock lock(mutex_);
  while (!unheard_.empty()) {
    const Json fields = under_claim({{"operation", *unheard_.begin()}});
    if (Reply reply = ask("/v1/attempts/unheard", fields, usual_patience); is_transient(reply)) {
      return reply;
    }
    unheard_.erase(unheard_.begin());
  }
  return {};
}

RunningAttempt::RunningAttempt(const Runner& runner, const Json& admission)
    : runner_(runner),
      operation_(text_of(admission, "operation")),
      ticket_(text_of(admission, "ticket")),
      renewer_(&RunningAttempt::keep_renewing, this, stop_.get_future(),
               text_of(admission, "remembered") == "true") {}

RunningAttempt::~RunningAttempt() {
  stop_.set_value();
  renewer_.join();
}

void RunningAttempt::keep_renewing(const std::future<void>& stopped, bool is_watched) const {
  const Duration wait = is_watched ? attempt_renewal : Duration{};
  const Json fields = {{"ticket", ticket_}, {"wait_ms", wait.count()}};
  for (Duration pause = attempt_renewal - wait;
       stopped.wait_for(pause) == std::future_status::timeout;) {
    const net::Instant asked_at = net::Clock::now();
    runner_.ask("/v1/attempts/renew", fields, {}, wait + attempt_renewal);
    pause = std::chrono::floor<Duration>(asked_at + attempt_renewal - net::Clock::now());
  }
}

bool RunningAttempt::try_report(Json end, Duration patience) const {
  end["ticket"] = ticket_;
  const Reply reply = runner_.ask("/v1/attempts/report", end, patience);
  if (is_transient(reply)) {
    return false;
  }
  if (!reply.is_ok()) {
    telemetry::log_message(
        fmt::format("the end of {} is not recorded: {}", operation_, reply.problem));
  }
  return true;
}

void RunningAttempt::report(const Json& end) const {
  if (!try_report(end, 1min)) {
    telemetry::log_message(fmt::format(
        "the node cannot be told how {} has ended, so that will be unknown", operation_));
  }
}

}  // namespace picket::worker
