// The commands on operations.

#include <fmt/core.h>

#include "policy/names.hpp"
#include "proxy/cli/api_command.hpp"
#include "proxy/cli/command.hpp"
#include "proxy/cli/output.hpp"
#include "proxy/cli/verdict_file.hpp"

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
             {"method", "path", "origin", "route", "key", "fence", "created_at", "completed_at"});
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
    const Json& attempts = member_of(operation, "attempts");
    fmt::print(
        "\nLook in the upstream, and then run one of:\n"
        "  picket operations resolve {0} applied --if-attempt {1}{2} --note 'what you saw'\n"
        "  picket operations resolve {0} not_applied --if-attempt {1} --if-state unknown{2}"
        " --note 'what you saw'\n",
        id, attempts.empty() ? "1" : printable(text_of(attempts.back(), "number")),
        api ? " --api " + shell_quote(*api) : "");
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

std::vector<Field> operation_filters() {
  return {{{"--key", "KEY", "Only this key"}, "key"},
          {{"--prefix", "TEXT", "Only keys that start so"}, "prefix"},
          {{"--fence", "NAME", "Only behind this fence"}, "fence"},
          {{"--state", "STATE", "in_flight, completed, not_applied or unknown"}, "state"},
          {{"--status", "STATUS", "Only those that the upstream answered so, like 502"}, "status"},
          {{"--route", "PATH", "Only of the route with this path"}, "route"},
          {{"--origin", "URL", "Only for this origin, like https://api.example.com"}, "origin"},
          {{"--scope", "TEXT", "Only keys in this scope"}, "scope"},
          only_since,
          only_until};
}

// `operations resolve` has three forms, each with options of its own.

std::vector<Field> fields_for_one() {
  Field optional_note = note_field;
  optional_note.option.kind = Option::Kind::optional;
  return {
      {{"OUTCOME", "", "applied, or not_applied, which frees the key"}, "outcome"},
      optional_note,
      {{"--response", "JSON", R"(What retries get: {"status": 201, "headers": {}, "body": ""})"},
       "response",
       Field::Type::json},
      {{"--if-state", "STATE", "Refuse unless it is still in this state"}, "if_state"},
      {{"--if-attempt", "NUMBER", "Refuse unless this is still its latest attempt"}, "if_attempt"}};
}

std::vector<Field> fields_for_all() {
  std::vector<Field> fields = operation_filters();
  fields.insert(fields.begin(), {{"--all", "OUTCOME",
                                  "Resolve the unknown and pending ones that the filters match"},
                                 "outcome"});
  return fields;
}

const Field preview_field{
    {"--if-preview", "MARK", "With --all: resolve just what the --dry-run with this mark saw"},
    "if_preview"};

void refuse_options(const std::vector<Field>& fields, const Arguments& arguments,
                    std::string_view form) {
  for (const Field& field : fields) {
    if (arguments.has(field.option.name)) {
      throw UsageError(fmt::format("{} does not go with {}", field.option.name, form));
    }
  }
}

int resolve_one(const Client& client, const Arguments& arguments) {
  refuse_options(operation_filters(), arguments, "an ID");
  if (arguments.has("--dry-run")) {
    throw UsageError("--dry-run goes only with --all or --from");
  }
  if (!arguments.has("OUTCOME") || !arguments.has("--note")) {
    throw UsageError(arguments.has("OUTCOME") ? "--note is required" : "OUTCOME is required");
  }
  const Json body = body_of(fields_for_one(), arguments);
  return call_and_print(client, client.post(path_of(arguments) + "/resolve", body), arguments);
}

int resolve_matching(const Client& client, const Arguments& arguments) {
  std::vector<Field> others = fields_for_one();
  std::erase_if(others, [](const Field& field) { return field.name == "note"; });
  refuse_options(others, arguments, "--all");
  if (!arguments.has("--note") && !arguments.has("--dry-run")) {
    throw UsageError("--note is required");
  }
  Json body = body_for_many(fields_for_all(), arguments);
  if (body.size() == 1) {
    throw UsageError("--all needs a filter; --state unknown takes all of those");
  }
  body.update(body_of({note_field}, arguments));
  body.update(body_for_many({preview_field}, arguments));
  body["dry_run"] = arguments.has("--dry-run");
  return client.print(client.call_long("/v1/operations/resolve", body, "resolving"), print_members);
}

int resolve(const Arguments& arguments) {
  constexpr auto forms = std::to_array<std::string_view>({"ID", "--all", "--from"});
  if (std::ranges::count_if(forms, [&](auto form) { return arguments.has(form); }) != 1) {
    throw UsageError("give one of ID OUTCOME, --all OUTCOME and --from FILE");
  }
  if (arguments.has("--if-preview") && !arguments.has("--all")) {
    throw UsageError("--if-preview goes only with --all");
  }
  const Client client(arguments);
  if (const auto path = arguments.find("--from")) {
    refuse_options(fields_for_one(), arguments, "--from");
    refuse_options(operation_filters(), arguments, "--from");
    return resolve_from_file(client, *path, arguments.has("--dry-run"));
  }
  return arguments.has("ID") ? resolve_one(client, arguments) : resolve_matching(client, arguments);
}

std::vector<Option> resolve_options() {
  std::vector<Option> options{{"ID", "", "The operation, like op_42"}};
  std::ranges::copy(options_of(fields_for_one()), std::back_inserter(options));
  options.push_back({"--from", "FILE", "JSON Lines of {id, outcome, note, response}; - for stdin"});
  options.push_back({"--dry-run", "", "With --all or --from: only count", Option::Kind::flag});
  options.push_back(preview_field.option);
  std::ranges::copy(options_of(fields_for_all()), std::back_inserter(options));
  return with_client_options(options);
}

int abandon(const Arguments& arguments) {
  const Client client(arguments);
  const Json body = body_of({note_field}, arguments);
  return call_and_print(client, client.post(path_of(arguments) + "/abandon", body), arguments);
}

std::vector<Field> forget_fields() {
  std::vector<Field> fields = operation_filters();
  std::erase_if(fields, [](const Field& it) { return it.name != "prefix" && it.name != "scope"; });
  fields.push_back(note_field);
  return fields;
}

int forget(const Arguments& arguments) {
  const Client client(arguments);
  const Json body = body_for_many(forget_fields(), arguments);
  if (body.size() == 1) {
    throw UsageError("give --prefix or --scope");
  }
  return client.print(client.call_long("/v1/operations/forget", body, "erasing"), print_members);
}

}  // namespace

void add_operation_commands(Commands& commands) {
  const Option id{"ID", "", "The operation, like op_42", Option::Kind::required};
  std::vector<Field> filters = operation_filters();
  filters.push_back(order_field);
  commands.push_back(list_command(
      {"operations list", "Show recorded writes", "picket operations list --prefix goal-7/"},
      "/v1/operations", filters,
      {"id", "state", "status", "key", "fence", "token", "method", "path", "created_at"}));
  commands.push_back({"operations show", "Did it land? One operation, its attempts and evidence",
                      "picket operations show op_42", with_client_options({id}), show});
  commands.push_back({"operations resolve", "Say what an operation did, or what many did",
                      "picket operations resolve op_42 applied --note 'on the bank statement'",
                      resolve_options(), resolve});
  commands.push_back({"operations abandon", "Stop waiting for a write that hangs: make it unknown",
                      "picket operations abandon op_42 --note 'its server is gone'",
                      with_client_options({id, note_field.option}), abandon});
  commands.push_back({"operations forget", "Erase the recorded answers of completed writes",
                      "picket operations forget --prefix customer-7/ --note 'asked to be erased'",
                      with_client_options(options_of(forget_fields())), forget});
}

}  // namespace picket::cli
