// The command that shows the audit trail.

#include <fmt/core.h>

#include <cstdio>
#include <ranges>
#include <thread>

#include "policy/base/percent.hpp"
#include "proxy/cli/api_command.hpp"
#include "proxy/cli/output.hpp"
#include "proxy/telemetry/log.hpp"

namespace picket::cli {
namespace {

std::vector<Field> event_filters() {
  return {
      only_fence,
      {{"--kind", "KIND", "Only this kind, such as claim, takeover, refusal or unknown"}, "kind"},
      only_since,
      only_until,
      order_field};
}

/// One line, as the widths of later events are not known.
void print_event(const Json& event) {
  std::string line = fmt::format("{}  {:<13}", text_of(event, "at"), text_of(event, "kind"));
  for (const std::string_view member : {"fence", "token", "operation", "actor", "detail"}) {
    const std::string text = text_of(event, member);
    line += "  " + (text.empty() ? "-" : text);
  }
  fmt::print("{}\n", printable(line));
}

/// Prints them, and moves the cursor past them.
void print_events(const Client& client, const auto& events, std::string& after) {
  for (const Json& event : events) {
    client.print(event, print_event);
    after = text_of(event, "id");
  }
  if (std::fflush(stdout) != 0) {
    throw std::runtime_error("standard output cannot be written");
  }
}

[[noreturn]] void follow(const Arguments& arguments) {
  using namespace std::chrono_literals;
  for (const std::string_view option : {"--until", "--order", "--limit"}) {
    if (arguments.has(option)) {
      throw UsageError(fmt::format("{} does not go with --follow", option));
    }
  }
  const Client client(arguments);
  const std::string target = target_of("/v1/events", event_filters(), arguments);
  std::string after = arguments.find("--after").value_or("0");
  const auto next_page = [&] {
    return client.get(fmt::format("{}limit=1000&after={}", target, percent_encode(after)));
  };
  if (arguments.has("--since") || arguments.has("--after")) {
    client.call(next_page());  // only a node that has answered once is waited for
  } else {
    const Json latest = read_list(client, target + "order=newest&", 10);
    print_events(client, std::views::reverse(latest.at("items")), after);
  }
  for (bool was_lost = false;;) {
    const Reply reply = Client::ask(next_page());
    if (!reply.is_ok() && !reply.should_retry) {
      throw std::runtime_error(reply.problem);
    }
    if (was_lost == reply.is_ok()) {
      was_lost = !was_lost;
      telemetry::log_message(was_lost ? reply.problem + "; trying again" : "the node is back");
    }
    print_events(client, member_of(reply.json, "items"), after);
    if (const std::string next = text_of(reply.json, "next"); !next.empty()) {
      after = next;
    } else {
      std::this_thread::sleep_for(250ms);
    }
  }
}

}  // namespace

void add_event_command(Commands& commands) {
  Command command = list_command(
      {"events", "Show the audit trail", "picket events --fence order/7 --order newest"},
      "/v1/events", event_filters(),
      {"at", "kind", "fence", "token", "operation", "actor", "detail"});
  command.options.insert(
      command.options.begin(),
      {"--follow", "", "Print the last ten, and then each as it happens", Option::Kind::flag});
  command.run = [list = command.run](const Arguments& arguments) {
    if (arguments.has("--follow")) {
      follow(arguments);
    }
    return list(arguments);
  };
  commands.push_back(std::move(command));
}

}  // namespace picket::cli
