#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "policy/base/text.hpp"

namespace picket {

/// Reads four decimal numbers with dots between them.
inline std::optional<std::uint32_t> parse_ipv4(std::string_view text) {
  const auto pieces = split(text, '.');
  std::uint32_t address = 0;
  for (const std::string_view piece : pieces) {
    const std::uint64_t number = parse_decimal(piece).value_or(256);
    if (number > 255) {
      return std::nullopt;
    }
    address = address << 8U | static_cast<std::uint32_t>(number);
  }
  return pieces.size() == 4 ? std::optional(address) : std::nullopt;
}

}  // namespace picket
