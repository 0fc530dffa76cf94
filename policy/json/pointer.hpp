#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "policy/base/result.hpp"

namespace picket {

/// An RFC 6901 pointer, such as /items/0/id.
struct JsonPointer {
  std::string text;
  std::vector<std::string> steps;

  static Result<JsonPointer> parse(std::string_view text);

  /// The pointer to a member or an element of what this one points at.
  JsonPointer operator/(std::string_view step) const;
};

}  // namespace picket
