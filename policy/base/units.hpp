#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "policy/base/result.hpp"
#include "policy/base/time.hpp"

namespace picket {

inline constexpr std::uint64_t kib = 1024;
inline constexpr std::uint64_t mib = 1024 * kib;
inline constexpr std::uint64_t gib = 1024 * mib;

/// Reads "250ms", "30s", "5m", "24h" or "30d", up to a hundred years.
Result<Duration> parse_duration(std::string_view text);

/// Reads "512B", "64KiB", "8MiB", "5GiB" or "1TiB".
Result<std::uint64_t> parse_size(std::string_view text);

/// Both write the largest unit that is exact, in the form that the parsers read.
std::string format_duration(Duration span);
std::string format_size(std::uint64_t bytes);

}  // namespace picket
