#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace picket {

/// JSON that picket owns. What it only carries or compares is read by ExactJson and stays text, as
/// this tree rounds long numbers and keeps the last of a repeated member.
using Json = nlohmann::ordered_json;

/// A node that `dump` prints as it stands; null for no text. `text` must be valid JSON.
Json raw(std::string_view text);

/// Compact JSON that is safe on a terminal. Use it in place of Json::dump, which knows no raw
/// nodes, and throws on bytes that are not UTF-8. Here those become U+FFFD.
std::string dump(const Json& json);

}  // namespace picket
