// The commands on tasks and claims.

#include <fmt/core.h>

#include "policy/json/exact.hpp"
#include "proxy/cli/api_command.hpp"
#include "proxy/cli/command.hpp"
#include "proxy/cli/output.hpp"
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
    if (wanted.contains(field.name) && value_in(wanted, field) != value_in(task, field)) {
      differing.push_back(field.name);
    }
  }
  if (!differing.empty()) {
    telemetry::log_message(fmt::format("{} exists with another {}, and was not changed",
                                       quote(text_of(task, "task")), join(differing, " and ")));
  }
  return client.print(task, print_members);
}

}  // namespace

void add_task_commands(Commands& commands) {
  using Type = Field::Type;
  constexpr auto required = Option::Kind::required;
  const Field task{{"TASK", "", "The task's name", required}, "task"};
  const Field token{{"TOKEN", "", "The claim's token", required}, "token"};
  const Field ttl{
      {"--ttl", "DURATION", "How long the lease lasts from now"}, "ttl_ms", Type::duration};

  const std::vector<Field> adding{
      task,
      {{"--pool", "NAME", "Its pool [default]"}, "pool"},
      {{"--payload", "JSON", "What each claimant is given"}, "payload", Type::json},
      {{"--max-claims", "COUNT", "Fail the task after so many claims"}, "max_claims"}};
  commands.push_back(
      {"tasks add", "Add a task to a pool, unless it exists",
       R"(picket tasks add crawl/42 --pool crawl --payload '{"depth": 2}')",
       with_client_options(options_of(adding)),
       [adding](const Arguments& arguments) { return add_one_task(adding, arguments); }});
  commands.push_back(list_command(
      {"tasks list", "Show the board", "picket tasks list --pool crawl --state claimed"},
      "/v1/tasks",
      {{{"--task", "NAME", "Only this task"}, "task"},
       {{"--prefix", "TEXT", "Only names that start so"}, "prefix"},
       {{"--pool", "NAME", "Only this pool"}, "pool"},
       {{"--state", "STATE", "open, claimed, completed or failed"}, "state"}},
      {"task", "pool", "state", "owner", "token", "claim_count", "expires_in_ms", "unresolved",
       "error"}));
  commands.push_back(
      post_command({"tasks reopen", "End a task's lease, and let it be claimed again",
                    "picket tasks reopen crawl/42 --note 'the site is back'"},
                   "/v1/tasks/reopen",
                   {task, {{"--note", "TEXT", "Why, for the audit trail", required}, "note"}}));

  std::vector<Field> claiming = claim_fields();
  claiming.push_back(ttl);
  commands.push_back(
      post_command({"claim", "Claim a task, or a pool's oldest, for 30s unless told otherwise",
                    "picket claim --pool crawl --ttl 2m --wait 10s"},
                   "/v1/claims", claiming));
  commands.push_back(
      post_command({"renew", "Extend a claim's lease", "picket renew crawl/42 17 --ttl 2m"},
                   "/v1/claims/renew", {task, token, ttl}));
  commands.push_back(post_command(
      {"release", "Give a task back", "picket release crawl/42 17 --error 'timed out'"},
      "/v1/claims/release", {task, token, {{"--error", "TEXT", "What went wrong"}, "error"}}));
  commands.push_back(post_command(
      {"complete", "Finish a task", R"(picket complete crawl/42 17 --result '{"pages": 3}')"},
      "/v1/claims/complete",
      {task, token, {{"--result", "JSON", "What came of it"}, "result", Type::json}}));
}

}  // namespace picket::cli
