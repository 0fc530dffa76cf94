// picket tasks add: one task, or those of a file, for which the options are defaults.

#include <fmt/core.h>

#include <thread>

#include "policy/json/exact.hpp"
#include "proxy/api/new_task.hpp"
#include "proxy/cli/api_command.hpp"
#include "proxy/cli/json_lines.hpp"
#include "proxy/cli/output.hpp"
#include "proxy/cli/progress.hpp"
#include "proxy/telemetry/log.hpp"

namespace picket::cli {
namespace {

std::string value_in(const Json& object, const Field& field) {
  const std::string text = text_of(object, field.name);
  const auto json = ExactJson::parse(
      field.type == Field::Type::json ? dump(member_of(object, field.name)) : text);
  return json ? json->canonical() : text;
}

int add_one_task(const std::vector<Field>& fields, const Arguments& arguments) {
  const Client client(arguments);
  const Json wanted = body_of(fields, arguments);
  const Json task = client.call(client.post("/v1/tasks", wanted));
  std::vector<std::string_view> differing;
  for (const Field& field : fields) {
    // The API shows no backoff as null.
    const bool is_kept = task.contains(field.name) && field.name != "token" &&
                         (field.name != "backoff_ms" || text_of(wanted, field.name) != "0");
    if (is_kept && wanted.contains(field.name) &&
        value_in(wanted, field) != value_in(task, field)) {
      differing.push_back(field.name);
    }
  }
  if (!differing.empty()) {
    telemetry::log_message(fmt::format("{} exists with another {}, and was not changed",
                                       quote(text_of(task, "task")), join(differing, " and ")));
  }
  return client.print(task, print_members);
}

/// What an API's body has room for, beside what goes around a list of tasks.
constexpr std::size_t most_batch_text = mib - 16;

struct TaskLine {
  std::size_t number = 0;
  std::string json;
};

std::string with_defaults(const ExactJson& object, const Json& defaults) {
  std::string json = object.dump();
  for (const auto& field : defaults.items()) {
    if (!object.member(field.key())) {
      json.insert(
          1, fmt::format("\"{}\":{}{}", field.key(), dump(field.value()), json == "{}" ? "" : ","));
    }
  }
  return json;
}

/// Why the API would refuse a call with this among its tasks, whatever the ledger holds.
std::optional<std::string> check_task_line(const std::string& json) {
  static const Caller anyone;
  if (json.size() >= most_batch_text) {
    return "the task is larger than " + format_size(mib);
  }
  if (json.size() >= ExactJson::max_depth && !ExactJson::parse("[[" + json + "]]")) {
    return "the task is nested too deeply";
  }
  api::Input input = api::Input::of_body(json);
  api::read_new_task(input, anyone);
  const auto refusal = input.problem();
  return refusal ? std::optional(refusal->cause) : std::nullopt;
}

std::vector<TaskLine> read_task_lines(const std::string& path, const Json& defaults) {
  std::vector<TaskLine> lines;
  read_json_lines(path, [&](const ExactJson& object, std::size_t number) {
    return check_task_line(
        lines.emplace_back(TaskLine{number, with_defaults(object, defaults)}).json);
  });
  return lines;
}

/// As many from the front as one call takes.
std::span<const TaskLine> next_batch(std::span<const TaskLine> lines, std::size_t most) {
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < std::min(lines.size(), most); ++count) {
    if (bytes += lines[count].json.size() + 1; bytes > most_batch_text) {
      break;
    }
  }
  return lines.first(count);
}

/// Returns how many were new.
std::size_t add_task_lines(const Client& client, const std::string& path,
                           std::span<const TaskLine> lines) {
  // A short file is added in one step. A long one must leave the ledger to others in between.
  const std::size_t most = lines.size() <= api::most_tasks_added ? lines.size() : 250;
  Progress progress;
  std::size_t added = 0;
  for (std::size_t done = 0; done < lines.size();) {
    const auto batch = next_batch(lines.subspan(done), most);
    Json tasks = Json::array();
    std::ranges::transform(batch, std::back_inserter(tasks),
                           [](const TaskLine& line) { return raw(line.json); });
    const auto start = std::chrono::steady_clock::now();
    try {
      const Json answer = client.call(client.post("/v1/tasks", {{"tasks", tasks}}));
      added += parse_decimal(text_of(answer, "added")).value_or(0);
    } catch (const std::runtime_error& error) {
      const std::string_view problem = error.what();
      throw std::runtime_error(fmt::format(
          "{} to line {}: {}. The {} tasks before them are there, and repeating the command is "
          "safe",
          name_line(path, batch.front().number), batch.back().number,
          problem.substr(0, problem.find(". ")), done));
    }
    done += batch.size();
    progress.show("adding tasks", done, lines.size());
    if (done < lines.size()) {
      std::this_thread::sleep_for(std::chrono::steady_clock::now() - start);
    }
  }
  return added;
}

int add_tasks(const std::vector<Field>& fields, const Arguments& arguments) {
  if (arguments.has("TASK") == arguments.has("--from")) {
    throw UsageError("give a TASK or --from, and not both");
  }
  if (arguments.has("TASK")) {
    return add_one_task(fields, arguments);
  }
  const Client client(arguments);
  const std::string& path = arguments.get("--from");
  const std::vector<TaskLine> lines = read_task_lines(path, body_of(fields, arguments));
  const std::size_t added = add_task_lines(client, path, lines);
  return client.print({{"added", added}, {"existing", lines.size() - added}}, print_members);
}

}  // namespace

void add_task_adding_command(Commands& commands) {
  using Type = Field::Type;
  const std::vector<Field> adding{
      {{"TASK", "", "The task's name"}, "task"},
      {{"--pool", "NAME", "Its pool [default]"}, "pool"},
      {{"--payload", "JSON", "What each claimant is given"}, "payload", Type::json},
      {{"--max-claims", "COUNT", "Fail the task after so many claims"}, "max_claims"},
      {{"--priority", "NUMBER", "Its pool gives higher ones first [0]"}, "priority"},
      {{"--delay", "DURATION", "How long its pool holds it back"}, "delay_ms", Type::duration},
      {{"--backoff", "DURATION", "The same after an error, doubled each further time"},
       "backoff_ms",
       Type::duration},
      {{"--parent", "TASK", "Add it only while --token is this task's live claim"}, "parent"},
      {{"--token", "TOKEN", "The parent's claim"}, "token"}};
  std::vector<Option> options = options_of(adding);
  options.push_back({"--from", "FILE", "JSON Lines of tasks, or -; the flags are their defaults"});
  commands.push_back({"tasks add", "Add a task to a pool, unless it exists",
                      R"(picket tasks add crawl/42 --pool crawl --payload '{"depth": 2}')",
                      with_client_options(options), [adding](const Arguments& arguments) {
                        return add_tasks(adding, arguments);
                      }});
}

}  // namespace picket::cli
