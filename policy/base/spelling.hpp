#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

// An enumeration gets its public words from a function `spellings(Enum)` beside it, which lists
// them in the order of the enumerators.
#include <algorithm>
#include <span>

namespace picket {

template <class Enum>
constexpr std::string_view spell(Enum value) {
  return spellings(value).at(static_cast<std::size_t>(value));
}

template <class Enum>
constexpr std::optional<Enum> parse_word(std::string_view word) {
  constexpr auto words = spellings(Enum{});
  const auto index = std::ranges::find(words, word) - words.begin();
  return index < std::ssize(words) ? std::optional(static_cast<Enum>(index)) : std::nullopt;
}

/// "a", "b" or "c", for a message.
inline std::string list_words(std::span<const std::string_view> words) {
  std::string list;
  for (std::size_t index = 0; index < words.size(); ++index) {
    if (index > 0) {
      list += index + 1 == words.size() ? " or " : ", ";
    }
    list.append(1, '"').append(words[index]).append(1, '"');
  }
  return list;
}

}  // namespace picket
