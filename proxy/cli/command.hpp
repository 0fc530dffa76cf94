#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "policy/base/units.hpp"

namespace picket::cli {

inline constexpr int exit_failure = 1;
inline constexpr int exit_usage = 2;

/// The command line is wrong. Any other exception from a command is a failure.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The value that was parsed from an option.
template <class T>
T accept(std::string_view option, Result<T> parsed) {
  if (!parsed) {
    throw UsageError(std::string(option) + ": " + parsed.error().message);
  }
  return std::move(*parsed);
}

struct Option {
  enum class Kind : std::uint8_t {
    optional,
    required,
    flag,
    repeated,
    rest,  // all that follows "--", word for word
  };

  std::string_view name;  // "--wait", "-H,--header", or "TASK" for a positional argument
  std::string_view value_name;
  std::string_view help;
  Kind kind = Kind::optional;
  std::string_view environment;  // the variable that stands in for it
};

/// What was given, by the option's name.
class Arguments {
 public:
  std::map<std::string_view, std::vector<std::string>> given;

  bool has(std::string_view name) const { return given.contains(name); }

  std::optional<std::string> find(std::string_view name) const {
    return has(name) ? std::optional(given.at(name).back()) : std::nullopt;
  }

  /// For a required option.
  const std::string& get(std::string_view name) const { return given.at(name).back(); }

  Duration duration(std::string_view name, Duration otherwise) const {
    return has(name) ? accept(name, parse_duration(get(name))) : otherwise;
  }
  std::vector<std::string> all(std::string_view name) const {
    return has(name) ? given.at(name) : std::vector<std::string>();
  }
};

/// A command, described as data. Only parser.cpp knows the library that reads the command line.
struct Command {
  std::string_view name;  // "serve", or "tasks add"
  std::string_view summary;
  std::string_view example;
  std::vector<Option> options;
  std::function<int(const Arguments&)> run;
};

using Commands = std::vector<Command>;

/// Reads the command line, runs the command that it names, and returns the exit status.
int run(const Commands& commands, int argc, const char* const* argv);

// Each adds some commands, in the order in which --help lists them.

void add_serve_commands(Commands& commands);
void add_check_command(Commands& commands);
void add_preset_commands(Commands& commands);
void add_run_command(Commands& commands);
void add_local_commands(Commands& commands);
void add_task_commands(Commands& commands);
void add_task_adding_command(Commands& commands);
void add_task_watch_commands(Commands& commands);
void add_claim_commands(Commands& commands);
void add_operation_commands(Commands& commands);
void add_fence_commands(Commands& commands);
void add_event_command(Commands& commands);
void add_finding_commands(Commands& commands);
void add_twice_command(Commands& commands);
void add_backup_commands(Commands& commands);
void add_health_command(Commands& commands);

}  // namespace picket::cli
