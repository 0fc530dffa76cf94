// Which task a pool gives: the first in its line. Only tasks that a claim can take at once stand in
// the line, so a claim costs the same however many others drain, are delayed or are
// blocked.

#pragma once

#include <optional>

#include "policy/state/claims.hpp"

namespace picket {

/// Where a ready task stands in its pool's line. The least comes first.
struct Standing {
  std::int64_t rank = 0;
  std::int64_t sequence = 0;
  FenceName task;

  auto operator<=>(const Standing&) const = default;
};

/// Nothing unless the fence is a ready task.
std::optional<Standing> standing_of(const Fence& fence);

/// Whether it is in its pool's line, or will be once its holds and its delay have ended.
bool is_pooled(const Fence& fence);

/// What `Task::waits_until` must be, with these holds.
std::optional<Time> waits_until(const Fence& task, std::span<const Hold> holds, Time now);

/// The wait of a claimant for whom the line has nothing.
Wait wait_for_pool(const Claimant& claimant, const Context& context);

}  // namespace picket
