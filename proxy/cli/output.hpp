#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policy/json/json.hpp"

// What commands print. Users' text stays text: JSON escapes it, and the rest is made `printable`.
namespace picket::cli {

/// Prints rows with their columns aligned.
void print_rows(const std::vector<std::vector<std::string>>& rows);
/// A row for each item, under a line of headings.
void print_table(const Json& items, std::span<const std::string_view> members);
/// A line for each member that has a value.
void print_members(const Json& object);

}  // namespace picket::cli
