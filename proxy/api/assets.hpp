#pragma once

#include <string_view>

namespace picket::api {

/// The content of a file under proxy/api/assets/, which the build puts into the program.
std::string_view asset(std::string_view name);

}  // namespace picket::api
