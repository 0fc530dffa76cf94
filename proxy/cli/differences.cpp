#include "proxy/cli/differences.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "policy/base/text.hpp"
#include "policy/json/exact.hpp"

namespace picket::cli {
namespace {

using Lines = std::vector<std::string>;
using Value = std::optional<ExactJson>;

/// A container's children, by place and name, with the one from before first in each pair.
using Pairs = std::map<std::pair<std::size_t, std::string>, std::array<Value, 2>>;

void add_children(Pairs& pairs, const ExactJson& container, std::size_t side) {
  for (std::size_t index = 0; const ExactJson& child : container.children()) {
    if (container.kind() == ExactJson::Kind::object) {
      pairs[{0, std::string(child.name())}][side] = child;
    } else {
      pairs[{index, std::to_string(index)}][side] = child;
    }
    ++index;
  }
}

/// Both are in canonical form. The recursion is bounded by ExactJson::max_depth.
void compare(const JsonPointer& at, const Value& before, const Value& after, Lines& lines) {
  const bool are_alike = before && after && before->kind() == after->kind();
  if (are_alike &&
      (before->kind() == ExactJson::Kind::object || before->kind() == ExactJson::Kind::array)) {
    Pairs pairs;
    add_children(pairs, *before, 0);
    add_children(pairs, *after, 1);
    for (const auto& [step, pair] : pairs) {
      compare(at / step.second, pair[0], pair[1], lines);
    }
  } else if (!are_alike || before->text() != after->text()) {
    if (before) {
      lines.push_back(fmt::format("- {}: {}", at.text, before->dump()));
    }
    if (after) {
      lines.push_back(fmt::format("+ {}: {}", at.text, after->dump()));
    }
  }
}

Lines compare_text(std::string_view before, std::string_view after) {
  std::vector<std::string_view> old_lines = split(before, '\n');
  std::vector<std::string_view> new_lines = split(after, '\n');
  const auto [old_start, new_start] = std::ranges::mismatch(old_lines, new_lines);
  old_lines.erase(old_lines.begin(), old_start);
  new_lines.erase(new_lines.begin(), new_start);
  while (!old_lines.empty() && !new_lines.empty() && old_lines.back() == new_lines.back()) {
    old_lines.pop_back();
    new_lines.pop_back();
  }
  Lines lines;
  for (const std::string_view line : old_lines) {
    lines.push_back(fmt::format("- {}", line));
  }
  for (const std::string_view line : new_lines) {
    lines.push_back(fmt::format("+ {}", line));
  }
  return lines;
}

}  // namespace

Lines differences(std::string_view before, std::string_view after,
                  std::span<const JsonPointer> ignored) {
  const auto old_json = ExactJson::parse(before);
  const auto new_json = ExactJson::parse(after);
  if (!old_json || !new_json) {
    return compare_text(before, after);
  }
  const std::string old_text = old_json->canonical(ignored);
  const std::string new_text = new_json->canonical(ignored);
  const auto old_value = ExactJson::parse(old_text);
  const auto new_value = ExactJson::parse(new_text);
  if (!old_value || !new_value) {
    return compare_text(old_text, new_text);
  }
  Lines lines;
  compare({}, *old_value, *new_value, lines);
  return lines;
}

}  // namespace picket::cli
