#pragma once

#include <string>
#include <string_view>

#include "policy/base/result.hpp"

namespace picket {

/// The text with each escape for half of a surrogate pair replaced by the three bytes that UTF-8
/// would have for it. Other bytes keep their places only up to the first of these.
std::string unescape_half_pairs(std::string_view text);

/// Says what is wrong with JSON that a parser has given up on at byte `at`, counted from 0.
std::string describe_flaw(std::string_view text, std::size_t at);

/// Whether a laxer parser than picket's might find an object in it. "[INFO] saved" has none.
bool looks_like_json(std::string_view text);
/// The same for one that takes comments.
bool starts_with_comment(std::string_view text);

/// The text with each nested object and array left empty, and so without the flaws in those.
std::string outline_of(std::string_view text);

/// Whether ExactJson::parse has failed on valid JSON, such as readers may disagree about.
inline bool is_disputed(const Error& error) { return !error.message.starts_with("invalid JSON"); }

}  // namespace picket
