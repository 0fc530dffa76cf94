#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace picket {

constexpr char to_lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c;
}

/// Equality without regard to ASCII letter case.
[[gnu::always_inline]] constexpr bool iequals(std::string_view a, std::string_view b) {
  // Most that differ do so at their last byte, and most that do not are spelt alike.
  return a.size() == b.size() &&
         (a.empty() || ((a.back() | 0x20) == (b.back() | 0x20) &&
                        (a == b || std::ranges::equal(a, b, {}, to_lower, to_lower))));
}

constexpr bool istarts_with(std::string_view text, std::string_view start) {
  return iequals(text.substr(0, start.size()), start);
}

constexpr bool iends_with(std::string_view text, std::string_view end) {
  return text.size() >= end.size() && iequals(text.substr(text.size() - end.size()), end);
}

constexpr bool icontains(std::string_view text, std::string_view part) {
  return !std::ranges::search(text, part, {}, to_lower, to_lower).empty();
}

/// Without the double quotes around it, if it has them. Escapes are left as they are.
constexpr std::string_view unquoted(std::string_view text) {
  const bool is_quoted = text.size() >= 2 && text.front() == '"' && text.back() == '"';
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

constexpr bool is_one_of(std::string_view text, std::span<const std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view name) { return iequals(text, name); });
}

/// For a long list of names that each request's headers are held against. Its filter turns most
/// away by their length and their outer letters.
template <std::size_t Size>
class NameSet {
 public:
  constexpr explicit NameSet(const std::array<std::string_view, Size>& names) : names_(names) {
    for (const std::string_view name : names) {
      filter_[name.size() % filter_.size()] |= bit_of(name);
    }
  }

  [[gnu::always_inline]] constexpr bool has(std::string_view name) const {
    return !name.empty() && (filter_[name.size() % filter_.size()] & bit_of(name)) != 0 &&
           is_one_of(name, names_);
  }

 private:
  static constexpr std::uint32_t bit_of(std::string_view name) {
    return 1U << ((name.front() + 3 * name.back()) & 31);
  }

  std::array<std::string_view, Size> names_;
  std::array<std::uint32_t, 32> filter_{};
};

/// The printable ASCII characters, other than the space and the given ones.
class VisibleBut {
 public:
  constexpr explicit VisibleBut(std::string_view excluded) {
    for (char c = '!'; c <= '~'; ++c) {
      table_[static_cast<unsigned char>(c)] = excluded.find(c) == std::string_view::npos;
    }
  }

  constexpr bool has_all(std::string_view text) const {
    return std::ranges::all_of(text, [&](char c) { return table_[static_cast<unsigned char>(c)]; });
  }

 private:
  std::array<bool, 256> table_{};
};

std::string lowercase(std::string_view text);

/// Without the spaces and tabs at either end.
std::string_view trim(std::string_view text);

/// What stands before and after the first `separator`. Without one, all of it stands before.
constexpr std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) {
    return {text, {}};
  }
  return {text.substr(0, at), text.substr(at + 1)};
}

/// The pieces between separators, empty ones too.
std::vector<std::string_view> split(std::string_view text, char separator);

std::string join(std::span<const std::string_view> pieces, std::string_view separator);

/// At most `most_bytes` from the start, without splitting a UTF-8 character.
std::string_view shorten(std::string_view text, std::size_t most_bytes);

/// Reads nothing but decimal digits: no sign, no space, no overflow.
std::optional<std::uint64_t> parse_decimal(std::string_view text);

/// How many characters must be added, dropped or replaced to get from one to the other, in any
/// case.
std::size_t edit_distance(std::string_view a, std::string_view b);

std::optional<unsigned> hex_digit(char c);

/// The length of the well-formed UTF-8 character that starts `text`, or 0.
std::size_t utf8_length(std::string_view text);
bool is_utf8(std::string_view text);

/// How many bytes from the start are printable ASCII other than a double quote and a backslash.
std::size_t count_plain(std::string_view text);

/// Whether there is a C0 or C1 control character, or DEL.
bool has_control(std::string_view text);

/// Whether `text` is an RFC 9110 token, as methods and header names are.
bool is_http_token(std::string_view text);

/// `text` made safe for a terminal or a line of a log: control characters, marks that reorder
/// text, and bytes that are not UTF-8 become \xNN.
std::string printable(std::string_view text);

/// `text` for use inside a message: printable, in quotes, and shortened if it is long.
std::string quote(std::string_view text);

/// `text` as one word of a shell command that is shown to the user.
std::string shell_quote(std::string_view text);

}  // namespace picket
