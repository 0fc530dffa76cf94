#pragma once

#include <string_view>
#include <vector>

// The files under proxy/config/presets/, which the build puts into the program.
namespace picket::config {

/// Empty if there is no such file.
std::string_view asset(std::string_view name);
std::vector<std::string_view> asset_names();

}  // namespace picket::config
