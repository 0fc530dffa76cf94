#pragma once

#include <ctime>

#include "policy/base/time.hpp"

namespace picket::net {

inline Time system_time() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

/// A clock that never steps, and that runs on while the machine sleeps.
inline Duration time_since_boot() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::floor<Duration>(std::chrono::seconds(now.tv_sec) +
                                      std::chrono::nanoseconds(now.tv_nsec));
}

}  // namespace picket::net
