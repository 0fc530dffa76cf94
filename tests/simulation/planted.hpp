#pragma once

namespace picket::simulation {

/// The rules that policy/ leaves out on this thread.
struct Skipped {
  bool token_check = false;
  bool drain = false;
};

Skipped& skipped();

}  // namespace picket::simulation
