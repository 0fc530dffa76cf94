#pragma once

#include <vector>

#include "proxy/cli/command.hpp"
#include "proxy/config/settings.hpp"

namespace picket::cli {

/// The options by which `serve` and `check` take their settings.
std::vector<Option> setting_options();
config::Sources sources_of(const Arguments& arguments);

}  // namespace picket::cli
