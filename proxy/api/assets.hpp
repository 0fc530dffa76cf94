#pragma once

#include <string_view>
#include <vector>

namespace picket::api {

/// The content of a file under proxy/api/assets/, which the build puts into the program.
std::string_view asset(std::string_view name);
std::vector<std::string_view> asset_names();

}  // namespace picket::api
