#include "proxy/config/presets.hpp"

#include <fmt/format.h>

#include "proxy/cli/command.hpp"

namespace picket::cli {
namespace {

int list_presets(const Arguments& /*arguments*/) {
  fmt::print("{}\n", fmt::join(config::preset_names(), "\n"));
  return 0;
}

int show_preset(const Arguments& arguments) {
  fmt::print("{}", accept("NAME", config::preset_text(arguments.get("NAME"))));
  return 0;
}

}  // namespace

void add_preset_commands(Commands& commands) {
  commands.push_back(
      {"presets list", "Name the built-in presets", "picket presets list", {}, list_presets});
  commands.push_back({"presets show",
                      "Print a preset, as TOML that can be pasted",
                      "picket presets show github",
                      {{"NAME", "", "The preset", Option::Kind::required}},
                      show_preset});
}

}  // namespace picket::cli
