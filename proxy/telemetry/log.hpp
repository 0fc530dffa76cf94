#pragma once

#include <cstdio>
#include <string_view>

#include "policy/base/text.hpp"

namespace picket::telemetry {

/// A line for the operator, on standard error.
inline void log_message(std::string_view message) {
  std::fputs(("picket: " + printable(message) + '\n').c_str(), stderr);
}

}  // namespace picket::telemetry
