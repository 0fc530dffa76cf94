// The commands on tasks and claims.

#include "proxy/cli/output.hpp"
#include "proxy/cli/task_adding.hpp"

namespace picket::cli {
namespace {

/// For a call that may go through any number of tasks, and says nothing until its end.
Command order_command(Help help, std::string_view path, std::string_view doing,
                      const std::vector<Field>& fields) {
  return {help.name, help.summary, help.example, with_client_options(options_of(fields)),
          [=](const Arguments& arguments) {
            const Client client(arguments);
            const Json body = body_of(fields, arguments);
            return client.print(client.call_long(path, body, doing), print_members);
          }};
}

Field forget_steps_flag() {
  return {{"--forget-steps", "", "Start its steps and recorded reads afresh", Option::Kind::flag},
          "forget_steps",
          Field::Type::yes};
}

void add_board_commands(Commands& commands) {
  using Type = Field::Type;
  const Field task{{"TASK", "", "The task's name"}, "task"};
  const Field prefix{{"--prefix", "TEXT", "Only names that start so"}, "prefix"};
  const Field pool{{"--pool", "NAME", "Only this pool"}, "pool"};
  const Field note{{"--note", "TEXT", "Why, for the audit trail", Option::Kind::required}, "note"};

  const std::vector<Field> adding{
      task,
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
  commands.push_back(list_command(
      {"tasks list", "Show the board", "picket tasks list --pool crawl --state claimed"},
      "/v1/tasks",
      {{{"--task", "NAME", "Only this task"}, "task"},
       prefix,
       pool,
       {{"--state", "STATE", "open, claimed, completed, failed, cancelled or blocked"}, "state"}},
      {"task", "pool", "state", "owner", "token", "claim_count", "expires_in_ms", "unresolved",
       "blocked_by", "error"}));
  add_task_watch_commands(commands);
  commands.push_back(order_command(
      {"tasks reopen", "End a task's lease, and let it be claimed again; or all that have failed",
       "picket tasks reopen crawl/42 --note 'the site is back'"},
      "/v1/tasks/reopen", "reopening tasks",
      {task,
       prefix,
       pool,
       {{"--state", "STATE", "With --prefix or --pool: only this state [failed]"}, "state"},
       forget_steps_flag(),
       note}));
  commands.push_back(order_command({"tasks cancel", "Finish tasks that are open or claimed",
                                    "picket tasks cancel --prefix goal-7/ --note 'not wanted'"},
                                   "/v1/tasks/cancel", "cancelling tasks",
                                   {task, prefix, pool, note}));
}

}  // namespace

void add_task_commands(Commands& commands) {
  using Type = Field::Type;
  constexpr auto required = Option::Kind::required;
  const Field task{{"TASK", "", "The task's name", required}, "task"};
  const Field token{{"TOKEN", "", "The claim's token", required}, "token"};
  const Field ttl{
      {"--ttl", "DURATION", "How long the lease lasts from now"}, "ttl_ms", Type::duration};
  add_board_commands(commands);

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
