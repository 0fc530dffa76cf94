#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policy/json/exact.hpp"

// What commands print. Users' text stays text: JSON escapes it, and the rest is made `printable`.
namespace picket::cli {

/// A member as a person reads it: a string without quotes, and nothing for null or an empty list.
std::string text_of(const ExactJson& object, std::string_view member);
/// The elements of a member that is a list.
std::vector<ExactJson> items_of(const ExactJson& object, std::string_view member);

void print_json(const ExactJson& json);

/// Prints rows with their columns aligned.
void print_rows(const std::vector<std::vector<std::string>>& rows);
/// A row for each item, under a line of headings.
void print_table(std::span<const ExactJson> items, std::span<const std::string_view> members);
/// A line for each member that has a value.
void print_members(const ExactJson& object);

}  // namespace picket::cli
