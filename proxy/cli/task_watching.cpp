// The commands that follow tasks: one task's story, and the end of many.

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "policy/base/percent.hpp"
#include "policy/base/text.hpp"
#include "proxy/cli/api_command.hpp"
#include "proxy/cli/output.hpp"
#include "proxy/cli/progress.hpp"
#include "proxy/telemetry/log.hpp"

namespace picket::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_moments = 1000;  // of events, and of writes

Json moment_of_write(const Json& write) {
  const std::string key = text_of(write, "key");
  const std::string status = text_of(write, "status");
  return {{"at", member_of(write, "created_at")},
          {"kind", "write"},
          {"token", member_of(write, "token")},
          {"actor", nullptr},
          {"operation", member_of(write, "id")},
          {"detail", fmt::format("{} {}{}: {}{}", text_of(write, "method"), text_of(write, "path"),
                                 key.empty() ? "" : " with the key " + quote(key),
                                 text_of(write, "state"), status.empty() ? "" : ", " + status)}};
}

Json moment_of_event(const Json& event) {
  Json moment = Json::object();
  for (const char* const member : {"at", "kind", "token", "actor", "operation", "detail"}) {
    moment[member] = member_of(event, member);
  }
  return moment;
}

/// Within one millisecond, a claim comes before its writes, and they before all else.
int place_of(const Json& moment) {
  const std::string kind = text_of(moment, "kind");
  return kind == "claim" || kind == "takeover" ? 0 : kind == "write" ? 1 : 2;
}

Json timeline_of(const Client& client, const std::string& task) {
  const auto latest = [&](std::string_view what, auto moment_of) {
    const Json page =
        read_list(client, fmt::format("/v1/{}?fence={}&order=newest&", what, task), most_moments);
    if (!member_of(page, "next").is_null()) {
      telemetry::log_message(fmt::format("only its latest {} {} are shown", most_moments, what));
    }
    const Json& items = member_of(page, "items");
    std::vector<Json> moments;
    std::transform(items.rbegin(), items.rend(), std::back_inserter(moments), moment_of);
    return moments;
  };
  std::vector<Json> events;
  if (Client::ask(client.get("/v1/events?limit=1&fence=" + task)).code == "forbidden") {
    telemetry::log_message("only an operator is shown its claims and refusals");
  } else {
    events = latest("events", moment_of_event);
  }
  std::vector<Json> all;
  std::ranges::merge(events, latest("operations", moment_of_write), std::back_inserter(all),
                     [](const Json& a, const Json& b) {
                       return std::pair(text_of(a, "at"), place_of(a)) <
                              std::pair(text_of(b, "at"), place_of(b));
                     });
  return all;
}

void print_task_story(Json task) {
  const Json timeline = std::move(task["timeline"]);
  task.erase("timeline");
  print_members(task);
  if (!timeline.empty()) {
    fmt::print("\n");
    print_table(timeline, std::to_array<std::string_view>(
                              {"at", "kind", "token", "actor", "operation", "detail"}));
  }
  if (!text_of(task, "blocked_by").empty()) {
    fmt::print(
        "\nPools pass over it until one of its writes is resolved, or it is reopened. See picket "
        "operations show ID.\n");
  }
}

int show_task(const Arguments& arguments) {
  const Client client(arguments);
  const std::string name = percent_encode(arguments.get("TASK"));
  const Json found = client.call(client.get("/v1/tasks?task=" + name));
  const Json& items = member_of(found, "items");
  if (!items.is_array() || items.empty() || !items.front().is_object()) {
    throw std::runtime_error("there is no task " + quote(arguments.get("TASK")));
  }
  Json task = items.front();
  task["timeline"] = timeline_of(client, name);
  return client.print(task, print_task_story);
}

std::vector<Field> awaited_fields() {
  return {{{"TASK", "", "Only this task"}, "task"}, only_prefix, only_pool};
}

struct Tally {
  std::uint64_t all = 0;
  std::uint64_t completed = 0;
  std::uint64_t under_way = 0;
};

Tally tally_of(const Json& summary) {
  const auto count = [&](std::string_view state) {
    const auto number = parse_decimal(text_of(summary, state));
    return number ? *number : throw std::runtime_error(not_from_api);
  };
  const std::uint64_t unfinished = count("open") + count("claimed");
  return {.all = unfinished + count("completed") + count("failed") + count("cancelled"),
          .completed = count("completed"),
          .under_way = unfinished - count("blocked")};
}

/// Once it has had an answer, it outlasts a restart of the node.
Json await_summary(const Client& client, const std::string& target, Duration timeout) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  Progress progress;
  Json summary = client.call(client.get(target + "wait_ms=0"));
  for (Clock::time_point heard_at = start;;) {
    const Tally tally = tally_of(summary);
    const Duration left = timeout - std::chrono::floor<Duration>(Clock::now() - start);
    if (tally.under_way == 0 || left <= 0s) {
      return summary;
    }
    progress.show("waiting for tasks", tally.all - tally.under_way, tally.all);
    Reply reply = Client::ask(
        client.get(fmt::format("{}wait_ms={}", target, std::min<Duration>(left, 5s).count())));
    if (reply.is_ok()) {
      summary = std::move(reply.json);
      heard_at = Clock::now();
    } else if (!reply.should_retry || Clock::now() - heard_at > 1min) {
      throw std::runtime_error(reply.problem);
    }
    if (!reply.is_ok() || tally_of(summary).under_way > 0) {
      std::this_thread::sleep_for(200ms);  // a node that is stopping answers at once
    }
  }
}

int wait_for_tasks(const Arguments& arguments) {
  const std::string target = target_of("/v1/tasks/summary", awaited_fields(), arguments);
  const Client client(arguments);
  const Json summary = await_summary(client, target, arguments.duration("--timeout", forever));
  client.print(summary, print_members);
  const Tally tally = tally_of(summary);
  if (tally.all == 0) {
    telemetry::log_message("no task matches");
  } else if (tally.completed < tally.all) {
    telemetry::log_message(fmt::format("{}{} of {} tasks have not completed",
                                       tally.under_way > 0 ? "the time is up, and " : "",
                                       tally.all - tally.completed, tally.all));
  }
  return tally.completed == tally.all ? 0 : exit_failure;
}

}  // namespace

void add_task_watch_commands(Commands& commands) {
  commands.push_back(
      {"tasks show", "One task, and the timeline of its claims, writes and refusals",
       "picket tasks show crawl/42",
       with_client_options({{"TASK", "", "The task's name", Option::Kind::required}}), show_task});
  std::vector<Option> options = options_of(awaited_fields());
  options.push_back({"--timeout", "DURATION", "Give up after so long"});
  commands.push_back(
      {"tasks wait", "Wait until tasks are finished or blocked; exit 0 if all completed",
       "picket tasks wait --prefix goal-7/", with_client_options(options), wait_for_tasks});
}

}  // namespace picket::cli
