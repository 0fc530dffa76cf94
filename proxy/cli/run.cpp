// picket run: any command as a fenced worker.

#include <fmt/core.h>

#include <thread>

#include "proxy/cli/api_command.hpp"
#include "proxy/cli/command.hpp"
#include "proxy/config/url.hpp"
#include "proxy/telemetry/log.hpp"
#include "proxy/worker/turn.hpp"

namespace picket::cli {
namespace {

using namespace std::chrono_literals;

void read_forwarding(const Arguments& arguments, worker::Orders& orders) {
  const auto url = arguments.find("--proxy");
  for (const std::string_view option : {"--allow", "--isolate"}) {
    if (arguments.has(option) && !url) {
      throw UsageError(fmt::format("{} needs --proxy", option));
    }
  }
  if (url) {
    orders.proxy = endpoint_of(accept("--proxy", config::parse_server_url(*url)), arguments);
  }
  for (const std::string& hosts : arguments.all("--allow")) {
    orders.allowed.push_back(accept("--allow", AllowedHosts::parse(hosts)));
  }
  orders.isolates = arguments.has("--isolate");
}

worker::Orders read_orders(const Arguments& arguments) {
  std::error_code ignored;  // as for an empty path
  worker::Orders orders{
      .client = Client(arguments),
      .ca_file = std::filesystem::absolute(arguments.find("--ca-file").value_or(""), ignored),
      .ttl = arguments.duration("--ttl", 30s),
      .command = arguments.all("COMMAND"),
      .always_releases = arguments.has("--release")};
  if (arguments.has("--task") == arguments.has("--pool")) {
    throw UsageError("give either --task or --pool");
  }
  if (arguments.has("--loop") && !arguments.has("--pool")) {
    throw UsageError("--loop works through a pool, so it needs --pool");
  }
  if (orders.ttl < 100ms) {
    throw UsageError("--ttl: must be at least 100ms");
  }
  if (arguments.has("--timeout")) {
    orders.timeout = arguments.duration("--timeout", {});
  }
  if (orders.timeout == Duration{}) {
    throw UsageError("--timeout: must be more than 0s; leave it out for no limit");
  }
  read_forwarding(arguments, orders);
  Json body = body_of(claim_fields(), arguments);
  body["ttl_ms"] = orders.ttl.count();
  orders.claiming = orders.client.post("/v1/claims", body, arguments.duration("--wait", {}));
  return orders;
}

int work_through_pool(const worker::Orders& orders) {
  using enum worker::TurnEnd::Kind;
  Duration pause{};
  for (bool is_first = true;; is_first = false) {
    const auto [kind, status] = worker::take_turn(orders);
    if (kind == pool_empty) {
      return 0;
    }
    // A node that has answered before is worth waiting for. Else the URL may be wrong.
    if (kind == interrupted || kind == hopeless || (kind == unreachable && is_first)) {
      return status;
    }
    pause = status == 0 ? Duration{} : std::clamp<Duration>(2 * pause, 1s, 1min);
    if (status != 0) {
      telemetry::log_message(fmt::format("that ended with status {}; claiming again in {}", status,
                                         format_duration(pause)));
      std::this_thread::sleep_for(pause);
    }
  }
}

int run_command(const Arguments& arguments) {
  const worker::Orders orders = read_orders(arguments);
  return arguments.has("--loop") ? work_through_pool(orders) : worker::take_turn(orders).status;
}

}  // namespace

void add_run_command(Commands& commands) {
  std::vector<Option> options = options_of(claim_fields());
  options.insert(
      options.end(),
      {{"--ttl", "DURATION", "The lease, which is renewed while COMMAND runs [30s]"},
       {"--timeout", "DURATION", "Stop COMMAND after this long, release the task and exit 124"},
       {"--loop", "", "Claim again until the pool has been empty for --wait", Option::Kind::flag},
       {"--release", "", "Release the task on success, for a recurring lock", Option::Kind::flag},
       {"--proxy", "URL",
        "picket's proxy: COMMAND's calls of the node's hosts go there under the claim's token"},
       {"--allow", "HOST[:PORT]", "A host that COMMAND may call unfenced; * is any text",
        Option::Kind::repeated},
       {"--isolate", "", "Leave COMMAND no other way out, also if it ignores proxy variables",
        Option::Kind::flag},
       {"COMMAND", "", "Gets PICKET_TASK and PICKET_PAYLOAD, and may write PICKET_RESULT_FILE",
        Option::Kind::rest}});
  commands.push_back({"run", "Run a command under a claim; exit 75 if there is none to be had",
                      "picket run --pool crawl --timeout 10m -- ./crawl.sh",
                      with_client_options(options, false), run_command});
}

}  // namespace picket::cli
