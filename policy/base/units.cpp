#include "policy/base/units.hpp"

#include <fmt/core.h>

#include <array>

#include "policy/base/text.hpp"

namespace picket {
namespace {

struct Unit {
  std::string_view name;
  std::uint64_t size;
};

struct Scale {
  std::string_view noun;
  std::string_view examples;
  std::array<Unit, 5> units;  // largest first
  std::uint64_t most;
};

constexpr std::uint64_t day_ms = 86'400'000;

constexpr Scale durations{
    .noun = "duration",
    .examples = "250ms, 30s, 5m, 24h or 30d",
    .units = {{{"d", day_ms}, {"h", 3'600'000}, {"m", 60'000}, {"s", 1000}, {"ms", 1}}},
    .most = 36'500 * day_ms,
};

constexpr Scale sizes{
    .noun = "size",
    .examples = "512B, 64KiB, 8MiB or 5GiB",
    .units = {{{"TiB", 1024 * gib}, {"GiB", gib}, {"MiB", mib}, {"KiB", kib}, {"B", 1}}},
    .most = mib * gib,
};

std::string format(const Scale& scale, std::uint64_t amount) {
  for (const Unit& unit : scale.units) {
    if (amount >= unit.size && amount % unit.size == 0) {
      return fmt::format("{}{}", amount / unit.size, unit.name);
    }
  }
  return fmt::format("0{}", scale.units.back().name);
}

Result<std::uint64_t> parse(const Scale& scale, std::string_view text) {
  text = trim(text);
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  const std::string_view suffix = trim(text.substr(digits.size()));
  for (const Unit& unit : scale.units) {
    if (digits.empty() || suffix != unit.name) {
      continue;
    }
    const auto count = parse_decimal(digits);
    if (!count || *count > scale.most / unit.size) {
      return Error{fmt::format("{} is more than {}", quote(text), format(scale, scale.most))};
    }
    return *count * unit.size;
  }
  return Error{fmt::format("{} is not a {}; write a whole number and a unit, like {}", quote(text),
                           scale.noun, scale.examples)};
}

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
  const auto milliseconds = parse(durations, text);
  if (!milliseconds) {
    return milliseconds.error();
  }
  return Duration(*milliseconds);
}

Result<std::uint64_t> parse_size(std::string_view text) { return parse(sizes, text); }

std::string format_duration(Duration span) {
  return span == forever ? "never" : format(durations, static_cast<std::uint64_t>(span.count()));
}

std::string format_size(std::uint64_t bytes) { return format(sizes, bytes); }

}  // namespace picket
