#include "proxy/cli/output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "policy/base/text.hpp"
#include "proxy/cli/reply.hpp"

namespace picket::cli {
namespace {

std::size_t width_of(std::string_view text) {
  const auto starts_character = [](char c) {
    return (static_cast<unsigned char>(c) & 0xc0U) != 0x80;
  };
  return static_cast<std::size_t>(std::ranges::count_if(text, starts_character));
}

}  // namespace

void print_rows(const std::vector<std::vector<std::string>>& rows) {
  constexpr std::size_t widest = 72;  // a longer cell pushes only its own row out of line
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], std::min(widest, width_of(printable(row[column]))));
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string cell = printable(row[column]);
      line.append(cell).append(2 + widths[column] - std::min(widths[column], width_of(cell)), ' ');
    }
    fmt::print("{}\n", line.erase(line.find_last_not_of(' ') + 1));
  }
}

void print_table(const Json& items, std::span<const std::string_view> members) {
  std::vector<std::vector<std::string>> rows(1);
  for (const std::string_view member : members) {
    std::string& heading = rows.back().emplace_back(member);
    std::ranges::transform(heading, heading.begin(),
                           [](char c) { return static_cast<char>(std::toupper(c)); });
  }
  for (const Json& item : items) {
    rows.emplace_back();
    for (const std::string_view member : members) {
      const std::string text = text_of(item, member);
      rows.back().push_back(text.empty() ? "-" : text);
    }
  }
  print_rows(rows);
}

void print_members(const Json& object) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& member : object.items()) {
    if (std::string text = text_of(object, member.key()); !text.empty()) {
      rows.push_back({member.key(), std::move(text)});
    }
  }
  print_rows(rows);
}

}  // namespace picket::cli
