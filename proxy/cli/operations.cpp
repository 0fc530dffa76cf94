// The commands on operations.

#include <fmt/core.h>

#include "policy/names.hpp"
#include "proxy/cli/api_command.hpp"
#include "proxy/cli/command.hpp"
#include "proxy/cli/output.hpp"

namespace picket::cli {
namespace {

std::string path_of(const Arguments& arguments) {
  const auto id = parse_operation_id(arguments.get("ID"));
  if (!id) {
    throw UsageError(quote(arguments.get("ID")) + " is not an operation's id, like op_42");
  }
  return "/v1/operations/" + to_string(*id);
}

std::string_view did_it_land(const std::string& state) {
  if (state == "completed" || state == "not_applied") {
    return state == "completed" ? "it landed" : "it had no effect";
  }
  return state == "unknown" ? "it may have landed" : "the upstream has not answered yet";
}

/// A row for each member that has a value, under a heading if there are any.
void print_part(std::string_view heading, const Json& object,
                std::initializer_list<std::string_view> members) {
  std::vector<std::vector<std::string>> rows;
  for (const std::string_view member : members) {
    if (const std::string text = text_of(object, member); !text.empty()) {
      rows.push_back({"  " + std::string(member), std::string(shorten(text, 400))});
    }
  }
  if (!rows.empty()) {
    fmt::print("\n{}\n", heading);
    print_rows(rows);
  }
}

void print_operation(const Json& operation, const Arguments& arguments) {
  const std::string id = printable(text_of(operation, "id"));
  const std::string state = printable(text_of(operation, "state"));
  fmt::print("{} is {}: {}.\n", id, state, did_it_land(state));
  print_part("request", operation,
             {"method", "path", "route", "key", "fence", "created_at", "completed_at"});
  print_part("kept of it", member_of(operation, "request"), {"query", "body", "body_base64"});
  fmt::print("\n");
  print_table(member_of(operation, "attempts"),
              std::to_array<std::string_view>({"number", "state", "token", "started_at", "ended_at",
                                               "settles_at", "status", "cause"}));
  print_part("probe", member_of(operation, "probe"),
             {"get", "applied_if", "count", "last_at", "finding", "reason", "before", "status",
              "body", "next_at"});
  print_part("resolution", member_of(operation, "resolution"),
             {"outcome", "source", "at", "by", "note"});
  print_part("response", member_of(operation, "response"), {"status", "body_bytes", "body"});
  if (state == "unknown") {
    const auto api = arguments.find("--api");
    fmt::print(
        "\nLook in the upstream, and then run one of:\n"
        "  picket operations resolve {0} applied{1} --note 'what you saw'\n"
        "  picket operations resolve {0} not_applied --if-state unknown{1} --note 'what you saw'\n",
        id, api ? " --api " + shell_quote(*api) : "");
  }
}

int call_and_print(const Client& client, const http::Fetch& request, const Arguments& arguments) {
  return client.print(client.call(request),
                      [&](const Json& operation) { print_operation(operation, arguments); });
}

int show(const Arguments& arguments) {
  const Client client(arguments);
  return call_and_print(client, client.get(path_of(arguments)), arguments);
}

std::vector<Field> verdict_fields() {
  constexpr auto required = Option::Kind::required;
  return {
      {{"OUTCOME", "", "applied, or not_applied, which frees the key", required}, "outcome"},
      {{"--note", "TEXT", "What you saw, for the audit trail", required}, "note"},
      {{"--response", "JSON", R"(What retries get: {"status": 201, "headers": {}, "body": ""})"},
       "response",
       Field::Type::json},
      {{"--if-state", "STATE", "Refuse unless it is still in this state"}, "if_state"}};
}

int resolve(const Arguments& arguments) {
  const Client client(arguments);
  const Json body = body_of(verdict_fields(), arguments);
  return call_and_print(client, client.post(path_of(arguments) + "/resolve", body), arguments);
}

}  // namespace

void add_operation_commands(Commands& commands) {
  const Option id{"ID", "", "The operation, like op_42", Option::Kind::required};
  commands.push_back(list_command(
      {"operations list", "Show recorded writes", "picket operations list --prefix goal-7/"},
      "/v1/operations",
      {{{"--key", "KEY", "Only this key"}, "key"},
       {{"--prefix", "TEXT", "Only keys that start so"}, "prefix"},
       {{"--fence", "NAME", "Only behind this fence"}, "fence"},
       {{"--state", "STATE", "in_flight, completed, not_applied or unknown"}, "state"},
       {{"--order", "oldest|newest", "Which come first [oldest]"}, "order"}},
      {"id", "state", "status", "key", "fence", "token", "method", "path", "created_at"}));
  commands.push_back({"operations show", "Did it land? One operation, its attempts and evidence",
                      "picket operations show op_42", with_client_options({id}), show});
  std::vector<Option> options = options_of(verdict_fields());
  options.insert(options.begin(), id);
  commands.push_back({"operations resolve", "Say what an operation did",
                      "picket operations resolve op_42 applied --note 'on the bank statement'",
                      with_client_options(options), resolve});
}

}  // namespace picket::cli
