#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "policy/routing/status_set.hpp"
#include "policy/routing/template.hpp"

namespace picket {

/// One value that a condition accepts.
struct Pattern {
  enum class Kind : std::uint8_t { text, number, boolean };

  Kind kind = Kind::text;
  std::string text;  // in which * is any text; or the number's or the boolean's spelling

  bool operator==(const Pattern&) const = default;
};

/// A `when`. It holds if all the tests of one of its tables do.
struct Condition {
  struct Test {
    std::string name;  // as the settings write it
    Template::Piece subject;
    std::vector<Pattern> patterns;  // of which one must match
  };

  struct Table {
    StatusSet statuses;  // empty for any
    std::vector<Test> tests;
  };

  std::vector<Table> tables;
};

}  // namespace picket
