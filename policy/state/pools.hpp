#pragma once

#include <span>

#include "policy/state/claims.hpp"

namespace picket {

/// The task that a pool gives: the oldest that has drained, or null. `line` holds its open tasks
/// that the claimant may see, from the oldest on.
const FenceView* first_ready(std::span<const FenceView> line, Time now);

/// The wait of a claimant for whom the whole line has nothing. `next_due` is when time alone next
/// changes a task, which may bring it back into the line.
Wait wait_for_pool(const Claimant& claimant, std::span<const FenceView> line, Time next_due,
                   const Context& context);

}  // namespace picket
