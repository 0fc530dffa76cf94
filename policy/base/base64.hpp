#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace picket {

std::string base64_encode(std::string_view bytes);
/// Needs the padding.
std::optional<std::string> base64_decode(std::string_view text);

}  // namespace picket
