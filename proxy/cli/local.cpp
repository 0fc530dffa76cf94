// picket once, mcp and heard: effects that are not HTTP.

#include "policy/routing/local.hpp"

#include <fmt/core.h>

#include <set>

#include "policy/base/base64.hpp"
#include "policy/base/percent.hpp"
#include "proxy/telemetry/log.hpp"
#include "proxy/worker/piped.hpp"
#include "proxy/worker/stand_in.hpp"

namespace picket::cli {
namespace {

using telemetry::log_message;
using worker::Runner;

constexpr int exit_refused = 125;

void warn_if_unfenced(const Runner& runner) {
  if (!runner.has_claim()) {
    log_message("this is unfenced, as it is under no picket run; only keys stop repeats");
  }
}

std::set<int> read_statuses(const Arguments& arguments) {
  std::set<int> statuses;
  for (const std::string& text : arguments.all("--not-applied-on")) {
    const std::uint64_t status = parse_decimal(text).value_or(0);
    if (status < 1 || status > 255) {
      throw UsageError("--not-applied-on: must be an exit status from 1 to 255");
    }
    statuses.insert(static_cast<int>(status));
  }
  return statuses;
}

/// Other words give another text, whatever their bytes. Ledgers hold fingerprints of it.
std::string text_of_words(const std::vector<std::string>& words) {
  std::string text = percent_encode(words.front(), "/=:,@+");
  for (const std::string& word : std::span(words).subspan(1)) {
    text.append(" ").append(percent_encode(word, "/=:,@+"));
  }
  return text;
}

/// A reader that has left is no failure: the effect does not depend on it.
bool print_output(std::string_view bytes) {
  const bool is_fine = worker::write_to_pipe(STDOUT_FILENO, bytes) || errno == EPIPE;
  if (!is_fine) {
    log_message("cannot write the command's output: " + net::last_error());
  }
  return is_fine;
}

int run_admitted(const Runner& runner, const Json& admission, const std::vector<std::string>& words,
                 const std::set<int>& harmless) {
  worker::PipedCommand command(words, false);
  const worker::RunningAttempt attempt(runner, admission);
  if (!command.has_started()) {
    attempt.report({{"outcome", "not_applied"}, {"cause", "the command could not be started"}});
    return command.wait();
  }
  Output kept;
  bool is_printed = true;
  worker::PipeReader output(command.output.get(), [&] { return command.poll().has_value(); });
  for (std::string piece = output.piece(); !piece.empty(); piece = output.piece()) {
    is_printed = is_printed && print_output(piece);
    const std::size_t room = Body::max_visible - kept.start.size();
    kept.start.append(piece, 0, room);
    kept.is_cut = kept.is_cut || piece.size() > room;
  }
  const int status = command.wait();
  if (status == 0) {
    attempt.report(
        {{"outcome", "completed"}, {"output", base64_encode(kept.start)}, {"cut", kept.is_cut}});
    return is_printed ? 0 : exit_failure;
  }
  const std::string cause = fmt::format("the command ended with status {}", status);
  if (!harmless.contains(status)) {
    log_message(fmt::format("{}, so the outcome of {} is unknown", cause, attempt.operation()));
  }
  attempt.report(
      {{"outcome", harmless.contains(status) ? "not_applied" : "unknown"}, {"cause", cause}});
  return status;
}

int run_once(const Arguments& arguments) {
  const Key key = accept("--key", Key::from_text(arguments.get("--key")));
  const std::set<int> harmless = read_statuses(arguments);
  const std::vector<std::string> words = arguments.all("COMMAND");
  std::optional<Runner> runner;
  try {
    runner.emplace(arguments);
  } catch (const UsageError&) {
    throw;
  } catch (const std::runtime_error& error) {
    log_message(error.what());
    return exit_refused;
  }
  warn_if_unfenced(*runner);
  const Reply reply = runner->begin({{"key", key.text}, {"command", text_of_words(words)}});
  const std::string action = text_of(reply.json, "action");
  const std::string operation = text_of(reply.json, "operation");
  if (action == "run") {
    return run_admitted(*runner, reply.json, words, harmless);
  }
  if (action != "replay" && reply.code != "response_gone") {
    log_message(reply.problem + (operation.empty() ? "" : " (" + operation + ")"));
    return exit_refused;
  }
  if (action != "replay" || text_of(reply.json, "cut") == "true") {
    log_message(fmt::format("this was done as {}, of whose output not all is kept", operation));
  }
  return print_output(base64_decode(text_of(reply.json, "output")).value_or("")) ? 0 : exit_failure;
}

int run_mcp(const Arguments& arguments) {
  const std::string& name = arguments.get("--server");
  accept("--server", OriginUrl::parse(std::string(stdio_scheme) + name));
  const Runner runner(arguments);
  warn_if_unfenced(runner);
  return worker::stand_in_for(name, arguments.all("COMMAND"), runner);
}

int say_heard(const Arguments& arguments) {
  const std::vector<std::string> ids = arguments.all("ID");
  const auto is_id = [](const std::string& id) { return parse_operation_id(id).has_value(); };
  if (ids.empty() || !std::ranges::all_of(ids, is_id)) {
    throw UsageError("give the ids of one or more operations, like op_7");
  }
  if (const auto error = Runner(arguments).say_heard(ids)) {
    throw std::runtime_error(error->message);
  }
  return 0;
}

}  // namespace

void add_local_commands(Commands& commands) {
  using enum Option::Kind;
  commands.push_back(
      {"once", "Run a command at most once for a key; exit 125 if that is refused",
       "picket once --key release/1.4 -- npm publish",
       with_client_options(
           {{"--key", "KEY", "What the command does, in a name that each repeat has too", required},
            {"--not-applied-on", "STATUS",
             "An exit status that means that nothing was done, and so frees the key", repeated},
            {"COMMAND", "", "Its output is recorded, and printed for a repeat", rest}},
           false),
       run_once});
  commands.push_back(
      {"mcp", "Stand in for a stdio MCP server, and fence its tool calls",
       "picket mcp --server mail -- node mail-server.js",
       with_client_options({{"--server", "NAME",
                             "The origin stdio:NAME, if there is one, gives its routes", required},
                            {"COMMAND", "", "The server", rest}},
                           false),
       run_mcp});
  commands.push_back({"heard",
                      "Say that this run knows of these writes, and will not make them again",
                      "picket heard op_7 op_9",
                      with_client_options(
                          {{"ID", "", "An operation that maybe_done has listed", repeated}}, false),
                      say_heard});
}

}  // namespace picket::cli
