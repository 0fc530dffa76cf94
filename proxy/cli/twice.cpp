// picket twice: is a handler safe to run again?

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "policy/base/text.hpp"
#include "policy/json/exact.hpp"
#include "policy/json/pointer.hpp"
#include "proxy/cli/command.hpp"
#include "proxy/telemetry/log.hpp"
#include "proxy/worker/process.hpp"

namespace picket::cli {
namespace {

using Lines = std::vector<std::string>;
using Value = std::optional<ExactJson>;

/// A container's children, by place and name, with the one from before first in each pair.
using Pairs = std::map<std::pair<std::size_t, std::string>, std::array<Value, 2>>;

void add_children(Pairs& pairs, const ExactJson& container, std::size_t side) {
  for (std::size_t index = 0; const ExactJson& child : container.children()) {
    if (container.kind() == ExactJson::Kind::object) {
      pairs[{0, std::string(child.name())}][side] = child;
    } else {
      pairs[{index, std::to_string(index)}][side] = child;
    }
    ++index;
  }
}

/// Both are in canonical form. The recursion is bounded by ExactJson::max_depth.
void compare(const JsonPointer& at, const Value& before, const Value& after, Lines& lines) {
  const bool are_alike = before && after && before->kind() == after->kind();
  if (are_alike &&
      (before->kind() == ExactJson::Kind::object || before->kind() == ExactJson::Kind::array)) {
    Pairs pairs;
    add_children(pairs, *before, 0);
    add_children(pairs, *after, 1);
    for (const auto& [step, pair] : pairs) {
      compare(at / step.second, pair[0], pair[1], lines);
    }
  } else if (!are_alike || before->text() != after->text()) {
    if (before) {
      lines.push_back(fmt::format("- {}: {}", at.text, before->dump()));
    }
    if (after) {
      lines.push_back(fmt::format("+ {}: {}", at.text, after->dump()));
    }
  }
}

Lines compare_text(std::string_view before, std::string_view after) {
  std::vector<std::string_view> old_lines = split(before, '\n');
  std::vector<std::string_view> new_lines = split(after, '\n');
  const auto [old_start, new_start] = std::ranges::mismatch(old_lines, new_lines);
  old_lines.erase(old_lines.begin(), old_start);
  new_lines.erase(new_lines.begin(), new_start);
  while (!old_lines.empty() && !new_lines.empty() && old_lines.back() == new_lines.back()) {
    old_lines.pop_back();
    new_lines.pop_back();
  }
  Lines lines;
  for (const std::string_view line : old_lines) {
    lines.push_back(fmt::format("- {}", line));
  }
  for (const std::string_view line : new_lines) {
    lines.push_back(fmt::format("+ {}", line));
  }
  return lines;
}

/// How two outputs differ, as lines that start with - or +; none if they are the same. If both are
/// JSON they compare by value, without what `ignored` points at.
Lines differences(std::string_view before, std::string_view after,
                  std::span<const JsonPointer> ignored) {
  const auto old_json = ExactJson::parse(before);
  const auto new_json = ExactJson::parse(after);
  if (!old_json || !new_json) {
    return compare_text(before, after);
  }
  const std::string old_text = old_json->canonical(ignored);
  const std::string new_text = new_json->canonical(ignored);
  const auto old_value = ExactJson::parse(old_text);
  const auto new_value = ExactJson::parse(new_text);
  if (!old_value || !new_value) {
    return compare_text(old_text, new_text);
  }
  Lines lines;
  compare({}, *old_value, *new_value, lines);
  return lines;
}

using telemetry::log_message;
using worker::Process;

constexpr std::size_t largest_world = 64 * mib;
constexpr std::size_t most_lines = 200;

// A check that could not be made is a UsageError, so that exit 1 always means "it differs".

std::string read_world(const std::string& command) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw UsageError("cannot make a pipe: " + net::last_error());
  }
  net::File reading(ends[0]);
  net::File writing(ends[1]);
  Process process({.command = {"/bin/sh", "-c", command}, .output = writing.get()});
  writing = net::File();
  std::string output;
  std::array<char, 64 * kib> buffer{};
  ssize_t got = 0;
  while (output.size() <= largest_world &&
         (got = ::read(reading.get(), buffer.data(), buffer.size())) > 0) {
    output.append(buffer.data(), static_cast<std::size_t>(got));
  }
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
