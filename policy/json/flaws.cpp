#include "policy/json/flaws.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>

#include "policy/base/text.hpp"

namespace picket {
namespace {

/// The surrogate whose escape starts `text`, or 0.
unsigned surrogate_at(std::string_view text) {
  unsigned unit = 0;
  const bool is_escape =
      text.size() >= 6 && text.starts_with("\\u") &&
      std::from_chars(text.data() + 2, text.data() + 6, unit, 16).ptr == text.data() + 6;
  return is_escape && unit >= 0xd800 && unit < 0xe000 ? unit : 0;
}

bool is_in_string(std::string_view before) {
  bool is_inside = false;
  for (std::size_t at = 0; at < before.size(); at += before[at] == '\\' ? 2U : 1U) {
    is_inside = is_inside != (before[at] == '"');
  }
  return is_inside;
}

std::string_view flaw_in_string(std::string_view before, std::string_view rest) {
  if (static_cast<unsigned char>(rest.front()) < ' ') {
    return "a line break or another control character inside a string";
  }
  return before.substr(before.size() - std::min<std::size_t>(before.size(), 5)).find('\\') !=
                     std::string_view::npos ||
                 rest.starts_with('\\')
             ? "an escape that JSON does not have"
             : "";
}

std::string_view flaw_between_values(std::string_view before, std::string_view rest) {
  constexpr auto by_start = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"NaN", "NaN, which JSON does not have"},
      {"Infinity", "Infinity, which JSON does not have"},
      {"undefined", "undefined, which JSON does not have"},
      {"None", "None, which JSON spells null"},
      {"True", "True, which JSON spells true"},
      {"False", "False, which JSON spells false"},
      {"/", "a comment"},
      {"#", "a comment"},
      {"`", "a code fence"},
      {"'", "a string in single quotes"},
      {"\u201c", "a string in curly quotes"},
  });
  for (const auto& [start, flaw] : by_start) {
    if (rest.starts_with(start)) {
      return flaw;
    }
  }
  const char last = before.empty()
                        ? ' '
                        : before[std::min(before.find_last_not_of(" \t\r\n"), before.size() - 1)];
  if (last == ',' && (rest.starts_with('}') || rest.starts_with(']'))) {
    return "a trailing comma";
  }
  if (last == '{' && !rest.starts_with('"')) {
    return "a name without quotes";
  }
  return (last == '}' || last == ']' || last == '"') &&
                 std::string_view("{[\"").find(rest.front()) != std::string_view::npos
             ? "a second value, with no comma or colon before it"
             : "";
}

/// Without the spaces, the byte order mark and the zeros of UTF-16 that it starts with.
std::string_view without_filler(std::string_view text) {
  constexpr std::string_view filler(" \t\r\n\0\xef\xbb\xbf\xfe\xff", 10);
  return text.substr(std::min(text.find_first_not_of(filler), text.size()));
}

}  // namespace

bool looks_like_json(std::string_view text) {
  text = without_filler(text);
  return text.starts_with('{') || (text.starts_with('[') && text.find('{') != std::string::npos);
}

bool starts_with_comment(std::string_view text) {
  text = without_filler(text);
  return (text.starts_with("//") || text.starts_with("/*")) && text.find('{') != std::string::npos;
}

std::string unescape_half_pairs(std::string_view text) {
  std::string changed;
  while (!text.empty()) {
    const unsigned unit = surrogate_at(text);
    const bool is_pair = unit != 0 && unit < 0xdc00 && surrogate_at(text.substr(6)) >= 0xdc00;
    if (unit != 0 && !is_pair) {
      changed.append({'\xed', static_cast<char>(0x80U | (unit >> 6U & 0x3fU)),
                      static_cast<char>(0x80U | (unit & 0x3fU))});
      text.remove_prefix(6);
      continue;
    }
    const std::string_view kept =
        text.substr(0, is_pair ? 12 : text.find('\\', text.starts_with('\\') ? 2 : 0));
    changed += kept;
    text.remove_prefix(kept.size());
  }
  return changed;
}

std::string describe_flaw(std::string_view text, std::size_t at) {
  const std::string_view before = text.substr(0, at);
  const std::string_view rest = text.substr(before.size());
  std::string_view flaw = "it ends too soon";
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") || text.find('\0') < 2) {
    flaw = "it is UTF-16, not UTF-8";
  } else if (!rest.empty()) {
    flaw = is_in_string(before) ? flaw_in_string(before, rest) : flaw_between_values(before, rest);
  }
  return fmt::format("invalid JSON at byte {}{}{}", at + 1, flaw.empty() ? "" : ": ", flaw);
}

std::string outline_of(std::string_view text) {
  std::string outline;
  std::int64_t depth = 0;
  bool is_in_string = false;
  bool is_escaped = false;
  for (const char byte : text) {
    depth -= !is_in_string && (byte == '}' || byte == ']') ? 1 : 0;
    if (depth < 2) {
      outline += byte;
    }
    depth += !is_in_string && (byte == '{' || byte == '[') ? 1 : 0;
    is_in_string = is_in_string != (byte == '"' && !is_escaped);
    is_escaped = is_in_string && byte == '\\' && !is_escaped;
  }
  return outline;
}

}  // namespace picket
