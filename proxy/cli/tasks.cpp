// The commands on tasks and claims.

#include "proxy/cli/api_command.hpp"
#include "proxy/cli/output.hpp"

namespace picket::cli {
namespace {

/// For a call that may go through any number of tasks, and says nothing until its end.
Command order_command(Help help, std::string_view path, std::string_view doing,
                      const std::vector<Field>& fields) {
  std::vector<Option> options = options_of(fields);
  options.push_back(note_field.option);
  return {help.name, help.summary, help.example, with_client_options(options),
          [=](const Arguments& arguments) {
            const Client client(arguments);
            Json body = body_for_many(fields, arguments);
            body.update(body_of({note_field}, arguments));
            return client.print(client.call_long(path, body, doing), print_members);
          }};
}

Field forget_steps_flag() {
  return {{"--forget-steps", "", "Start its steps and recorded reads afresh", Option::Kind::flag},
          "forget_steps",
          Field::Type::yes};
}

}  // namespace

void add_task_commands(Commands& commands) {
  const Field task{{"TASK", "", "The task's name"}, "task"};
  add_task_adding_command(commands);
  commands.push_back(list_command(
      {"tasks list", "Show the board", "picket tasks list --pool crawl --state claimed"},
      "/v1/tasks",
      {{{"--task", "NAME", "Only this task"}, "task"},
       only_prefix,
       only_pool,
       {{"--state", "STATE", "open, claimed, completed, failed, cancelled or blocked"}, "state"}},
      {"task", "pool", "state", "owner", "token", "claim_count", "expires_in_ms", "unresolved",
       "blocked_by", "error"}));
  add_task_watch_commands(commands);
  commands.push_back(order_command(
      {"tasks reopen", "End a task's lease, and let it be claimed again; or all that have failed",
       "picket tasks reopen crawl/42 --note 'the site is back'"},
      "/v1/tasks/reopen", "reopening tasks",
      {task,
       only_prefix,
       only_pool,
       {{"--state", "STATE", "With --prefix or --pool: only this state [failed]"}, "state"},
       forget_steps_flag()}));
  commands.push_back(order_command({"tasks cancel", "Finish tasks that are open or claimed",
                                    "picket tasks cancel --prefix goal-7/ --note 'not wanted'"},
                                   "/v1/tasks/cancel", "cancelling tasks",
                                   {task, only_prefix, only_pool}));
}

void add_claim_commands(Commands& commands) {
  using Type = Field::Type;
  constexpr auto required = Option::Kind::required;
  const Field task{{"TASK", "", "The task's name", required}, "task"};
  const Field token{{"TOKEN", "", "The claim's token", required}, "token"};
  const Field ttl{
      {"--ttl", "DURATION", "How long the lease lasts from now"}, "ttl_ms", Type::duration};

  std::vector<Field> claiming = claim_fields();
  claiming.push_back(ttl);
  commands.push_back(
      post_command({"claim", "Claim a task, or a pool's next, for 30s unless told otherwise",
                    "picket claim --pool crawl --ttl 2m --wait 10s"},
                   "/v1/claims", claiming));
  commands.push_back(post_command(
      {"renew", "Extend a claim's lease", "picket renew crawl/42 17 --ttl 2m"}, "/v1/claims/renew",
      {task,
       token,
       ttl,
       {{"--checkpoint", "JSON", "What later claims are given"}, "checkpoint", Type::json}}));
  commands.push_back(post_command(
      {"release", "Give a task back", "picket release crawl/42 17 --error 'timed out'"},
      "/v1/claims/release",
      {task,
       token,
       {{"--error", "TEXT", "What went wrong"}, "error"},
       {{"--delay", "DURATION", "How long its pool holds it back"}, "delay_ms", Type::duration},
       {{"--fail", "", "Fail the task at once", Option::Kind::flag}, "fail", Type::yes},
       {{"--no-count", "", "Use up none of its max_claims", Option::Kind::flag}, "count", Type::no},
       forget_steps_flag()}));
  commands.push_back(post_command(
      {"complete", "Finish a task", R"(picket complete crawl/42 17 --result '{"pages": 3}')"},
      "/v1/claims/complete",
      {task, token, {{"--result", "JSON", "What came of it"}, "result", Type::json}}));
}

}  // namespace picket::cli
