#pragma once

#include <string_view>

namespace picket {

/// Whether `pattern`, in which * is any text, matches all of `text`. It takes linear time.
bool matches_wildcards(std::string_view pattern, std::string_view text);

}  // namespace picket
