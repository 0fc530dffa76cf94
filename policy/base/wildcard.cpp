#include "policy/base/wildcard.hpp"

#include <cstring>

#include "policy/base/text.hpp"

namespace picket {

bool matches_wildcards(std::string_view pattern, std::string_view text) {
  const std::size_t first = pattern.find('*');
  if (first == std::string_view::npos) {
    return pattern == text;
  }
  const std::size_t last = pattern.rfind('*');
  const std::string_view end = pattern.substr(last + 1);
  if (text.size() < first + end.size() || !text.starts_with(pattern.substr(0, first)) ||
      !text.ends_with(end)) {
    return false;
  }
  text = text.substr(first, text.size() - first - end.size());
  // The earliest place of each piece leaves the most for the rest, so none is tried twice.
  for (const std::string_view piece : split(pattern.substr(first, last - first), '*')) {
    if (piece.empty()) {
      continue;
    }
    // Unlike std::string_view::find, it is linear for any piece.
    const void* const found =
        text.empty() ? nullptr : memmem(text.data(), text.size(), piece.data(), piece.size());
    if (found == nullptr) {
      return false;
    }
    text.remove_prefix(static_cast<std::size_t>(static_cast<const char*>(found) - text.data()) +
                       piece.size());
  }
  return true;
}

}  // namespace picket
