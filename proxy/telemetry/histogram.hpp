#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>

namespace picket::telemetry {

/// How often times fell into each of a fixed set of ranges.
struct Histogram {
  static constexpr auto bounds_us = std::to_array<std::int64_t>(
      {100, 250, 500, 1'000, 2'500, 5'000, 10'000, 25'000, 50'000, 100'000, 250'000, 500'000,
       1'000'000, 2'500'000, 10'000'000, 60'000'000});

  std::array<std::uint64_t, bounds_us.size() + 1> counts{};  // the last is for all that is longer
  std::int64_t sum_us = 0;

  void add(std::chrono::microseconds span) {
    ++counts[static_cast<std::size_t>(std::ranges::lower_bound(bounds_us, span.count()) -
                                      bounds_us.begin())];
    sum_us += span.count();
  }
};

}  // namespace picket::telemetry
