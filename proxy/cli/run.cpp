// picket run: any command as a fenced worker.

#include <fmt/core.h>

#include <random>

#include "proxy/cli/api_command.hpp"
#include "proxy/cli/command.hpp"
#include "proxy/cli/output.hpp"
#include "proxy/config/url.hpp"
#include "proxy/telemetry/log.hpp"
#include "proxy/worker/forwarder.hpp"
#include "proxy/worker/lease.hpp"
#include "proxy/worker/private_folder.hpp"
#include "proxy/worker/watch.hpp"

namespace picket::cli {
namespace {

using namespace std::chrono_literals;
using telemetry::log_message;
using worker::HeldLease;

constexpr int exit_try_later = 75;  // EX_TEMPFAIL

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
      const Upstream proxy = accept("--proxy", config::parse_server_url(*url));
      proxy_ = {.address = {proxy.host, proxy.port}, .name = "the node"};
      if (proxy.is_tls) {
        proxy_->tls = accept("--ca-file",
                             net::TlsContext::for_client(arguments.find("--ca-file").value_or("")));
      }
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
    std::shared_ptr<worker::Forwarder> forwarder;
    if (proxy_) {
      const auto opened = co_await worker::Forwarder::open(client_, *proxy_);
      if (!opened) {
        log_message(opened.error().message);
        co_return exit_failure;
      }
      forwarder = *opened;
    }
    const net::Instant asked_at = net::Clock::now();
    const Reply claim = co_await worker::send_patiently(claiming_, 1s);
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
    const std::optional<int> status = co_await work(lease, claim.json, forwarder.get());
    if (!status) {
      co_return exit_try_later;
    }
    co_return co_await finish(lease, *status);
  }

  /// As worker::watch. `forwarder` may be null.
  Async<std::optional<int>> work(HeldLease& lease, const Json& claim,
                                 worker::Forwarder* forwarder) const {
    worker::PrivateFolder folder;
    std::optional<worker::Launch> launch = launch_for(claim, folder);
    if (!launch) {
      co_return 126;
    }
    std::function<void()> on_renewal = [] {};
    if (forwarder != nullptr) {
      launch->variables.merge(forwarder->start(lease.task(), lease.token()));
      on_renewal = [forwarder] { forwarder->refresh(); };
    }
    const std::optional<int> status = co_await worker::watch(lease, *launch, on_renewal);
    if (forwarder != nullptr && !forwarder->has_reached_node()) {
      log_message(
          "nothing was fenced: no request of the command's reached the node under its token. If it "
          "calls https:// URLs or ignores http_proxy, give it PICKET_URL as its base URL");
    }
    co_return status;
  }

  /// Ends the claim, and gives picket's own exit status.
  Async<int> finish(HeldLease& lease, int status) const {
    if (lease.is_completed()) {
      co_return status;
    }
    const std::string error = status == 0 ? "" : fmt::format("exit status {}", status);
    const bool completes = status == 0 && !arguments_.has("--release");
    const Reply ended = co_await lease.end(completes, error);
    if (ended.is_ok() || lease.is_completed()) {
      co_return status;
    }
    log_message(fmt::format("cannot {} {}: {}", completes ? "complete" : "release",
                            quote(lease.task()), ended.problem));
    co_return status != 0 ? status : exit_try_later;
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

  /// Nothing if the command could not learn its payload.
  std::optional<worker::Launch> launch_for(const Json& claim, worker::PrivateFolder& folder) const {
    constexpr std::size_t largest_variable = 127 * kib;  // Linux takes 128 KiB, with the name
    const std::string payload = dump(member_of(claim, "payload"));
    const bool fits = payload.size() <= largest_variable;
    const Result<std::string> file = folder.write("claim.json", dump(claim) + '\n');
    if (!file) {
      log_message("there is no PICKET_CLAIM_FILE: " + file.error().message);
    }
    if (!file && !fits) {
      return std::nullopt;
    }
    // Those without a value could else be inherited from an outer `run`.
    worker::Launch launch{
        .command = arguments_.all("COMMAND"),
        .variables = {{"PICKET_TASK", text_of(claim, "task")},
                      {"PICKET_TOKEN", text_of(claim, "token")},
                      {"PICKET_PAYLOAD", fits ? std::optional(payload) : std::nullopt},
                      {"PICKET_CLAIM_FILE", file ? std::optional(*file) : std::nullopt},
                      {"PICKET_API", client_.api().url()}},
        .is_own_group = true};
    if (const auto ca_file = arguments_.find("--ca-file")) {
      launch.variables["PICKET_CA_FILE"] = ca_file;
    }
    return launch;
  }

  const Arguments& arguments_;
  Client client_;
  Duration ttl_;
  std::optional<http::Endpoint> proxy_;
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
       {"--proxy", "URL",
        "picket's proxy: COMMAND's http:// calls go there under the claim's token"},
       {"COMMAND", "", "Gets PICKET_TASK, PICKET_TOKEN, PICKET_PAYLOAD and PICKET_CLAIM_FILE",
        Option::Kind::rest}});
  commands.push_back({"run", "Run a command under a claim; exit 75 if there is none to be had",
                      "picket run --pool crawl --wait 1m -- ./crawl.sh",
                      with_client_options(options, false), run_command});
}

}  // namespace picket::cli
