#include "policy/base/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <cstring>
#include <numeric>

namespace picket {
namespace {

unsigned byte_at(std::string_view text, std::size_t index) {
  return index < text.size() ? static_cast<unsigned char>(text[index]) : 0;
}

bool starts_with_control(std::string_view text) {
  const unsigned first = byte_at(text, 0);
  return first < 0x20 || first == 0x7f || (first == 0xc2 && byte_at(text, 1) < 0xa0);
}

/// U+2028 to U+202E and U+2066 to U+2069 break lines, or change the direction of what follows.
bool starts_with_layout_mark(std::string_view text) {
  const unsigned last = byte_at(text, 2);
  return (text.starts_with("\xe2\x80") && last >= 0xa8 && last <= 0xae) ||
         (text.starts_with("\xe2\x81") && last >= 0xa6 && last <= 0xa9);
}

}  // namespace

std::string lowercase(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), to_lower);
  return lower;
}

std::string_view trim(std::string_view text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
  while (!text.empty() && is_blank(text.front())) {
    text.remove_prefix(1);
  }
  while (!text.empty() && is_blank(text.back())) {
    text.remove_suffix(1);
  }
  return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t at = text.find(separator); at != std::string_view::npos;
       at = text.find(separator)) {
    pieces.push_back(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::string join(std::span<const std::string_view> pieces, std::string_view separator) {
  return fmt::to_string(fmt::join(pieces, separator));
}

std::string_view shorten(std::string_view text, std::size_t most_bytes) {
  std::size_t end = std::min(text.size(), most_bytes);
  while (end > 0 && end < text.size() && (static_cast<unsigned char>(text[end]) & 0xc0U) == 0x80) {
    --end;
  }
  return text.substr(0, end);
}

std::optional<std::uint64_t> parse_decimal(std::string_view text) {
  std::uint64_t number = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  return error == std::errc{} && end == last ? std::optional(number) : std::nullopt;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char from : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const std::size_t replaced = diagonal + (to_lower(from) == to_lower(b[at - 1]) ? 0 : 1);
      diagonal = std::exchange(row[at], std::min({replaced, row[at] + 1, row[at - 1] + 1}));
    }
  }
  return row.back();
}

std::optional<unsigned> hex_digit(char c) {
  const std::size_t value = std::string_view("0123456789abcdef").find(to_lower(c));
  return value < 16 ? std::optional(static_cast<unsigned>(value)) : std::nullopt;
}

std::size_t utf8_length(std::string_view text) {
  const unsigned first = byte_at(text, 0);
  if (first < 0x80) {
    return text.empty() ? 0 : 1;
  }
  // The second byte's range is what rules out overlong forms, surrogates and values past U+10FFFF.
  const unsigned second = byte_at(text, 1);
  if (first < 0xc2 || first > 0xf4 || (first == 0xe0 && second < 0xa0) ||
      (first == 0xed && second > 0x9f) || (first == 0xf0 && second < 0x90) ||
      (first == 0xf4 && second > 0x8f)) {
    return 0;
  }
  const std::size_t length = 2U + (first >= 0xe0 ? 1U : 0U) + (first >= 0xf0 ? 1U : 0U);
  for (std::size_t index = 1; index < length; ++index) {
    if ((byte_at(text, index) & 0xc0U) != 0x80) {
      return 0;
    }
  }
  return length;
}

bool is_utf8(std::string_view text) {
  text.remove_prefix(count_plain(text));
  while (const std::size_t length = utf8_length(text)) {
    text.remove_prefix(length);
  }
  return text.empty();
}

std::size_t count_plain(std::string_view text) {
  // Eight bytes at a time: each term sets the top bit of a byte only if one of them is not plain.
  constexpr std::uint64_t ones = 0x0101010101010101;
  std::size_t count = 0;
  for (std::uint64_t word = 0; count < text.size() && text.size() >= sizeof word;) {
    const std::size_t start = std::min(count, text.size() - sizeof word);
    std::memcpy(&word, text.data() + start, sizeof word);
    if (((word | (word + ones) | (word - ones * ' ') | ((word ^ ones * '"') - ones) |
          ((word ^ ones * '\\') - ones)) &
         ones * 0x80) != 0) {
      break;
    }
    count = start + sizeof word;
  }
  const auto is_plain = [](char c) { return c >= ' ' && c < '\x7f' && c != '"' && c != '\\'; };
  const char* const end = text.data() + text.size();
  return static_cast<std::size_t>(std::find_if_not(text.data() + count, end, is_plain) -
                                  text.data());
}

bool has_control(std::string_view text) {
  text.remove_prefix(count_plain(text));
  while (!text.empty() && !starts_with_control(text)) {
    text.remove_prefix(1);
  }
  return !text.empty();
}

bool is_http_token(std::string_view text) {
  static constexpr VisibleBut allowed(R"x("(),/:;<=>?@[\]{})x");
  return !text.empty() && allowed.has_all(text);
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::size_t length = utf8_length(text);
    if (length == 0 || starts_with_control(text) || starts_with_layout_mark(text)) {
      shown += fmt::format("\\x{:02x}", byte_at(text, 0));
      text.remove_prefix(1);
    } else {
      shown += text.substr(0, length);
      text.remove_prefix(length);
    }
  }
  return shown;
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 120;
  return fmt::format("\"{}{}\"", printable(text.substr(0, longest)),
                     text.size() > longest ? "..." : "");
}

std::string shell_quote(std::string_view text) {
  return '\'' + join(split(printable(text), '\''), R"('\'')") + '\'';
}

}  // namespace picket
