#pragma once

#include <optional>
#include <string_view>

#include "policy/base/time.hpp"

namespace picket {

/// From `since`, and up to but without `until`.
struct Period {
  Time since = Time::min();
  Time until = never;

  bool has(Time time) const { return since <= time && time < until; }
  bool operator==(const Period&) const = default;
};

/// Reads RFC 3339. It rounds up to a millisecond, which keeps a Period's meaning.
std::optional<Time> parse_time(std::string_view text);

}  // namespace picket
