#pragma once

#include <atomic>

#include "tests/simulation/run.hpp"

namespace picket::simulation {

/// The rules that policy/ leaves out on this thread.
struct Skipped {
  bool token_check = false;
  bool drain = false;
};

Skipped& skipped();

/// For the faults that hold in all commands and in upkeep. All runs of a process have the same.
inline std::atomic<Plant> planted = Plant::none;

}  // namespace picket::simulation
