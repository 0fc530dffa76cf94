#include "policy/base/period.hpp"

#include "policy/base/text.hpp"

namespace picket {
namespace {

/// In `shape`, a 0 stands for any digit.
bool has_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text, shape, [](char c, char wanted) {
    return wanted == '0' ? c >= '0' && c <= '9' : c == wanted;
  });
}

unsigned digits_at(std::string_view text, std::size_t start, std::size_t count = 2) {
  return static_cast<unsigned>(parse_decimal(text.substr(start, count)).value_or(0));
}

std::optional<Duration> parse_hour_and_minute(std::string_view text) {
  if (!has_shape(text, "00:00") || digits_at(text, 0) > 23 || digits_at(text, 3) > 59) {
    return std::nullopt;
  }
  return std::chrono::minutes(60 * digits_at(text, 0) + digits_at(text, 3));
}

std::optional<Duration> parse_utc_offset(std::string_view text) {
  if (iequals(text, "Z")) {
    return Duration{};
  }
  const bool is_west = text.starts_with('-');
  const auto span =
      is_west || text.starts_with('+') ? parse_hour_and_minute(text.substr(1)) : std::nullopt;
  return span && is_west ? -*span : span;
}

/// Reads "" or ".25".
std::optional<Duration> parse_fraction(std::string_view text) {
  if (text.empty()) {
    return Duration{};
  }
  if (text.size() < 2 || !has_shape(text, '.' + std::string(text.size() - 1, '0'))) {
    return std::nullopt;
  }
  const bool has_more = text.find_first_not_of('0', 4) != std::string_view::npos;
  return Duration(digits_at(std::string(text) + "00", 1, 3) + (has_more ? 1 : 0));
}

}  // namespace

std::optional<Time> parse_time(std::string_view text) {
  const std::size_t zone = text.find_first_of("Zz+-", 19);
  if (zone == std::string_view::npos || !has_shape(text.substr(0, 10), "0000-00-00") ||
      (to_lower(text[10]) != 't' && text[10] != ' ') || !has_shape(text.substr(16, 3), ":00")) {
    return std::nullopt;
  }
  const std::chrono::year_month_day date{std::chrono::year(static_cast<int>(digits_at(text, 0, 4))),
                                         std::chrono::month(digits_at(text, 5)),
                                         std::chrono::day(digits_at(text, 8))};
  const auto clock = parse_hour_and_minute(text.substr(11, 5));
  const std::chrono::seconds second(digits_at(text, 17));
  const auto fraction = parse_fraction(text.substr(19, zone - 19));
  const auto offset = parse_utc_offset(text.substr(zone));
  if (!date.ok() || !clock || second.count() > 60 || !fraction || !offset) {
    return std::nullopt;
  }
  return std::chrono::sys_days(date) + *clock + second + *fraction - *offset;
}

}  // namespace picket
