#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "policy/routing/status_set.hpp"
#include "policy/routing/template.hpp"

namespace picket {

/// A `when`. It holds if all the tests of one of its tables do. What cannot be read leaves a Gap,
/// unless the rest decides whatever that may be.
struct Condition {
  struct Test {
    std::string name;  // as the settings write it
    Template::Piece subject;
    std::vector<std::string> patterns;  // of which one must match; numbers and booleans are spelled

    static Result<Test> parse(std::string_view name, std::vector<std::string> patterns);

    Result<bool, Gap> holds(const Template::Input& message) const;
    /// Whether its pointer has the step *.
    bool takes_any_element() const;
  };

  struct Table {
    StatusSet statuses;  // of an answer; empty for any
    std::vector<Test> tests;
  };

  std::vector<Table> tables;

  Result<bool, Gap> holds(const Template::Input& message, unsigned status = 0) const;

  /// Whether it is sure to hold wherever `other` does. `shares_captures` says that the captures of
  /// both mean the same.
  bool covers(const Condition& other, bool shares_captures) const;

  bool uses_header(std::string_view name) const;

  /// Tells it from other conditions, without showing its values. Ledgers hold these.
  std::uint64_t mark() const;
};

}  // namespace picket
