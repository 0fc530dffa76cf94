// picket twice: is a handler safe to run again?

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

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

std::pair<net::File, net::File> make_pipe() {
  std::pair<net::File, net::File> ends;
  if (!worker::open_pipe(ends.first, ends.second)) {
    throw UsageError("cannot make a pipe: " + net::last_error());
  }
  return ends;
}

std::string read_world(const std::string& command) {
  auto [reading, writing] = make_pipe();
  Process process(
      {.command = {"/bin/sh", "-c", "exec </dev/null\n" + command}, .output = writing.get()});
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

/// Gives each run the same input. A terminal is shared, and a pipe's would reach only the first.
class HandlerInput {
 public:
  /// The descriptor for `Launch::input`.
  int rewind() const {
    check();
    if (start_ >= 0) {
      ::lseek(STDIN_FILENO, start_, SEEK_SET);
    }
    return is_usable_ ? -1 : nothing_.get();
  }

  void check() const {
    if (int waiting = 0;
        !is_usable_ && ::ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 && waiting > 0) {
      throw UsageError(
          "a pipe cannot be read twice, so give COMMAND its input from a file, or from /dev/null");
    }
  }

 private:
  net::File nothing_{::open("/dev/null", O_RDONLY | O_CLOEXEC)};
  off_t start_ = ::lseek(STDIN_FILENO, 0, SEEK_CUR);
  bool is_usable_ = start_ >= 0 || ::isatty(STDIN_FILENO) == 1;
};

void run_handler(const std::vector<std::string>& command, int input, std::string_view which) {
  auto [failure, its_failure] = make_pipe();
  Process process({.command = command, .input = input, .failure = its_failure.get()});
  its_failure = net::File();
  const bool has_started = process.id() > 0 && worker::read_up_to(failure, 1).empty();
  const int status = process.wait();
  if (!has_started) {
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
  const HandlerInput input;
  run_handler(arguments.all("COMMAND"), input.rewind(), "first");
  const std::string after_one = read_world(world);
  run_handler(arguments.all("COMMAND"), input.rewind(), "second");
  const std::string after_two = read_world(world);
  input.check();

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
