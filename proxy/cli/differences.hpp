#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policy/json/pointer.hpp"

namespace picket::cli {

/// How two outputs differ, as lines that start with - or +; none if they are the same. If both are
/// JSON they compare by value, without what `ignored` points at.
std::vector<std::string> differences(std::string_view before, std::string_view after,
                                     std::span<const JsonPointer> ignored);

}  // namespace picket::cli
