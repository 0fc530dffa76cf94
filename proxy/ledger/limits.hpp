#pragma once

#include <cstddef>
#include <cstdint>

#include "policy/base/time.hpp"

namespace picket::ledger {

/// The ledger's settings, with their defaults. docs/configuration.md explains each.
struct Limits {
  std::size_t max_waiters = 10'000;
  std::int64_t max_events = 100'000;  // of each kind
  Duration keep_finished = std::chrono::days(30);
  Duration pause{};  // after lost commits: the routes' longest finite settle
};

}  // namespace picket::ledger
