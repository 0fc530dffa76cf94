#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <span>

#include "policy/base/text.hpp"
#include "proxy/cli/command.hpp"
#include "proxy/config/field.hpp"
#include "proxy/telemetry/log.hpp"

namespace picket::cli {
namespace {

void declare(CLI::App& app, const Option& option) {
  const std::string name(option.name);
  const std::string help(option.help);  // the library would write a flag's value into any other
  if (option.kind == Option::Kind::flag) {
    app.add_flag(name, help)->disable_flag_override();
    return;
  }
  CLI::Option* const declared = app.add_option(name, CLI::callback_t(), help);
  declared->type_name(std::string(option.value_name))
      ->required(option.kind == Option::Kind::required);
  declared->envname(std::string(option.environment));
  if (option.kind == Option::Kind::repeated && !name.starts_with('-')) {
    declared->expected(1, -1)->allow_extra_args();
  } else if (option.kind == Option::Kind::repeated) {
    declared->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  } else if (option.kind == Option::Kind::rest) {
    declared->expected(0, -1)->allow_extra_args()->description("After --. " + help);
  }
}

CLI::App& declare(CLI::App& top, const Command& command) {
  const auto [first, second] = cut(command.name, ' ');
  CLI::App* parent = &top;
  if (!second.empty()) {
    const std::string group(first);
    const auto existing =
        top.get_subcommands([&](CLI::App* each) { return each->get_name() == group; });
    parent = existing.empty()
                 ? top.add_subcommand(group, "Work with " + group)->require_subcommand(1)
                 : existing.front();
    parent->footer(fmt::format("Example:\n  {}", command.example));
  }
  CLI::App& app = *parent->add_subcommand(std::string(second.empty() ? first : second),
                                          std::string(command.summary));
  app.footer(fmt::format("Example:\n  {}", command.example));
  for (const Option& option : command.options) {
    declare(app, option);
  }
  return app;
}

bool takes_rest(const Command& command) {
  return std::ranges::count(command.options, Option::Kind::rest, &Option::kind) > 0;
}

int execute(const Command& command, const CLI::App& app, std::span<const char* const> rest) try {
  Arguments arguments;
  for (const Option& option : command.options) {
    if (const CLI::Option* const parsed = app.get_option(std::string(cut(option.name, ',').first));
        parsed->count() > 0) {
      arguments.given[option.name] = parsed->results();
    }
    if (option.kind == Option::Kind::rest) {
      if (rest.empty() || arguments.has(option.name)) {
        throw UsageError(fmt::format("end with -- and the {}", option.name));
      }
      arguments.given[option.name].assign(rest.begin(), rest.end());
    } else if (!option.name.starts_with('-') &&
               std::ranges::count(arguments.all(option.name), "") > 0) {
      // As from a variable that is not set. The API would take it for no filter.
      throw UsageError(fmt::format("{}: is empty", option.name));
    }
  }
  return command.run(arguments);
} catch (const config::ConfigError& error) {
  fmt::print(stderr, "{}\n", error.what());
  return exit_usage;
} catch (const UsageError& error) {
  telemetry::log_message(fmt::format("{}; see picket {} --help", error.what(), command.name));
  return exit_usage;
} catch (const std::exception& error) {
  telemetry::log_message(error.what());
  return exit_failure;
}

}  // namespace

int run(const Commands& commands, int argc, const char* const* argv) {
  CLI::App top("picket refuses stale writes and replays duplicates, in front of any HTTP API.",
               "picket");
  top.set_version_flag("--version", "picket " PICKET_VERSION);
  top.require_subcommand(0, 1);
  std::vector<const CLI::App*> apps;
  for (const Command& command : commands) {
    apps.push_back(&declare(top, command));
  }
  top.footer(fmt::format("Example:\n  {}", commands.front().example));
  // The library would take a command's own arguments apart, such as "[a,b]".
  std::span<const char* const> rest;
  const std::span words(argv, static_cast<std::size_t>(argc));
  const auto dashes = std::ranges::find(words, std::string_view("--"));
  const auto named = std::ranges::find(commands, argc > 1 ? argv[1] : "", &Command::name);
  if (dashes != words.end() && named != commands.end() && takes_rest(*named)) {
    rest = {dashes + 1, words.end()};
    argc = static_cast<int>(dashes - words.begin());
  }

  try {
    top.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (std::string_view(error.what()).find("://") != std::string_view::npos) {
      telemetry::log_message(
          "a URL stands where none is expected (it may hold a password, so it is not repeated); "
          "see --help");
      return exit_usage;
    }
    return top.exit(error) == 0 ? 0 : exit_usage;
  }
  for (std::size_t index = 0; index < commands.size(); ++index) {
    if (apps[index]->parsed()) {
      return execute(commands[index], *apps[index], rest);
    }
  }
  fmt::print(stderr, "{}", top.help());
  return exit_usage;
}

}  // namespace picket::cli
