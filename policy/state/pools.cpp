#include "policy/state/pools.hpp"

#include <algorithm>

#include "policy/state/fencing.hpp"

namespace picket {

bool is_pooled(const Fence& fence) {
  return fence.task && fence.task->group() == TaskGroup::open && !fence.task->pool.empty();
}

std::optional<Standing> standing_of(const Fence& fence) {
  if (!is_pooled(fence) || fence.as_task().waits_until) {
    return std::nullopt;
  }
  return Standing{-fence.as_task().priority, fence.as_task().sequence, fence.name};
}

std::optional<Time> waits_until(const Fence& task, std::span<const Hold> holds, Time now) {
  if (!is_pooled(task)) {
    return std::nullopt;
  }
  const std::optional<Wait> drain = wait_for_full_drain({task.name, &task, holds}, now);
  const Time until = std::max(task.as_task().delayed_until, drain ? drain->until : now);
  return until > now ? std::optional(until) : std::nullopt;
}

Wait wait_for_pool(const Claimant& claimant, const Context& context) {
  if (auto pause = wait_for_pause(context)) {
    return *pause;
  }
  const Topic pool = topic_of_pool(claimant.pool);
  return {.topic = pool,
          .otherwise = {Code::not_found, "the pool has nothing ready"},
          .line = line_of(pool, claimant.caller.prefix),
          .own_topic = topic_of_receipt(claimant)};
}

}  // namespace picket
