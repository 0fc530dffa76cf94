// picket twice: is a handler safe to run again?

#include <fmt/core.h>

#include <algorithm>

#include "policy/base/text.hpp"
#include "policy/json/exact.hpp"
#include "proxy/cli/command.hpp"
#include "proxy/cli/differences.hpp"
#include "proxy/telemetry/log.hpp"
#include "proxy/worker/files.hpp"
#include "proxy/worker/process.hpp"

namespace picket::cli {
namespace {

using telemetry::log_message;
using worker::Process;

constexpr std::size_t largest_world = 64 * mib;
constexpr std::size_t most_lines = 200;

// A check that could not be made is a UsageError, so that exit 1 always means "it differs".

std::string read_world(const std::string& command) {
  net::File reading;
  net::File writing;
  if (!worker::open_pipe(reading, writing)) {
    throw UsageError("cannot make a pipe: " + net::last_error());
  }
  Process process({.command = {"/bin/sh", "-c", command}, .output = writing.get()});
  writing = net::File();
  std::string output = worker::read_up_to(reading, largest_world + 1);
  reading = net::File();
  const int status = process.wait();
  if (output.size() > largest_world) {
    throw UsageError("--world: it prints over " + format_size(largest_world));
  }
  if (status != 0) {
    throw UsageError(fmt::format("--world: it exited with {}", status));
  }
  return output;
}

void run_handler(const std::vector<std::string>& command, std::string_view which) {
  const int status = Process({.command = command}).wait();
  if (status == 126 || status == 127) {
    throw UsageError("COMMAND could not be run");
  }
  if (status != 0) {
    log_message(fmt::format("the {} run exited with {}", which, status));
  }
}

/// The world may not exist before the first run, as a file that the handler creates.
std::optional<std::string> read_first_world(const std::string& command) try {
  return read_world(command);
} catch (const UsageError&) {
  return std::nullopt;
}

int twice(const Arguments& arguments) {
  std::vector<JsonPointer> ignored;
  for (const std::string& text : arguments.all("--ignore")) {
    ignored.push_back(accept("--ignore", JsonPointer::parse(text)));
  }
  const std::string& world = arguments.get("--world");
  const std::optional<std::string> at_first = read_first_world(world);
  run_handler(arguments.all("COMMAND"), "first");
  const std::string after_one = read_world(world);
  run_handler(arguments.all("COMMAND"), "second");
  const std::string after_two = read_world(world);

  if (!ignored.empty() && !ExactJson::parse(after_two)) {
    log_message("warning: the world is not JSON, so --ignore has no effect");
  }
  if (at_first && differences(*at_first, after_one, ignored).empty()) {
    log_message(
        "warning: the first run changed nothing, so --world may not show what COMMAND does");
  }
  const std::vector<std::string> lines = differences(after_one, after_two, ignored);
  fmt::print("The second run {}\n", lines.empty() ? "changed nothing." : "changed the world:");
  for (std::size_t index = 0; index < std::min(lines.size(), most_lines); ++index) {
    fmt::print("{}\n", printable(shorten(lines[index], 1000)));
  }
  if (lines.size() > most_lines) {
    fmt::print("and {} more lines\n", lines.size() - most_lines);
  }
  return lines.empty() ? 0 : exit_failure;
}

}  // namespace

void add_twice_command(Commands& commands) {
  commands.push_back(
      {"twice",
       "Run a command two times, and exit 1 if the second run changes the world",
       "picket twice --world 'curl -s http://127.0.0.1:9000/mails' -- ./send-mail.sh",
       {{"--world", "SHELL-COMMAND", "Prints the state that COMMAND acts on",
         Option::Kind::required},
        {"--ignore", "POINTER", "A part of a JSON world that may differ", Option::Kind::repeated},
        {"COMMAND", "", "The handler to try", Option::Kind::rest}},
       twice});
}

}  // namespace picket::cli
