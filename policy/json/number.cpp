#include "policy/json/number.hpp"

#include <cstdint>

#include "policy/base/text.hpp"

namespace picket {
namespace {

constexpr std::int64_t most_padding = 40;
constexpr std::uint64_t largest_exponent = 1ULL << 60U;

/// Writes `digits` x 10^`exponent`.
std::string place_point(std::string digits, std::int64_t exponent) {
  const std::int64_t before_point = std::ssize(digits) + exponent;
  if (exponent > most_padding || before_point < -most_padding) {
    return digits + 'e' + std::to_string(exponent);
  }
  if (exponent >= 0) {
    return digits.append(static_cast<std::size_t>(exponent), '0');
  }
  if (before_point > 0) {
    return digits.insert(static_cast<std::size_t>(before_point), 1, '.');
  }
  return std::string("0.").append(static_cast<std::size_t>(-before_point), '0').append(digits);
}

}  // namespace

std::string canonical_number(std::string_view number) {
  if (number.size() <= std::size_t{most_padding} && !number.starts_with('0') &&
      std::ranges::all_of(number, [](char c) { return c >= '0' && c <= '9'; })) {
    return std::string(number);  // as most are
  }
  const bool is_negative = number.starts_with('-');
  const std::string lower = lowercase(number.substr(is_negative ? 1 : 0));
  const auto [mantissa, power] = cut(lower, 'e');
  const auto [whole, fraction] = cut(mantissa, '.');

  const std::string digits = std::string(whole).append(fraction);
  const std::size_t first = digits.find_first_not_of('0');
  if (first == std::string::npos) {
    return "0";
  }
  const std::size_t end = digits.find_last_not_of('0') + 1;

  std::int64_t exponent = static_cast<std::int64_t>(digits.size() - end) - std::ssize(fraction);
  if (!power.empty()) {
    const auto size = parse_decimal(power.substr(power.find_first_not_of("+-")));
    if (!size || *size > largest_exponent) {
      return std::string(number);  // too vast to compute with: equal only to its own spelling
    }
    exponent += (power.starts_with('-') ? -1 : 1) * static_cast<std::int64_t>(*size);
  }
  return std::string(is_negative ? "-" : "")
      .append(place_point(digits.substr(first, end - first), exponent));
}

}  // namespace picket
