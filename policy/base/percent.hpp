#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Percent-encoding as it is met on the wire. A URL library would refuse the brackets, braces and
// stray percent signs that real clients send and real servers accept.

namespace picket {

/// Decodes each %XX once. A percent sign that starts no escape stands for itself.
std::string percent_decode(std::string_view text);

/// Encodes all but letters, digits, "-._~" and the characters in `keep`.
std::string percent_encode(std::string_view text, std::string_view keep = {});

struct FormField {
  std::string name;
  std::optional<std::string> value;  // absent in "a", empty in "a="
};

/// The decoded fields of a query or a form body, in their order.
std::vector<FormField> parse_form(std::string_view text);

}  // namespace picket
