#include "policy/state/pools.hpp"

#include <algorithm>

#include "policy/state/fencing.hpp"

namespace picket {

const FenceView* first_ready(std::span<const FenceView> line, Time now) {
  const auto ready = std::ranges::find_if(
      line, [now](const FenceView& task) { return !wait_for_full_drain(task, now); });
  return ready == line.end() ? nullptr : &*ready;
}

Wait wait_for_pool(const Claimant& claimant, std::span<const FenceView> line, Time next_due,
                   const Context& context) {
  // A claimant watches so many draining tasks. If there are more, it looks again each second.
  constexpr std::size_t most_watched = 256;
  if (auto pause = wait_for_pause(context)) {
    return *pause;
  }
  Wait wait{
      .topics = {topic_of_pool(claimant.pool)},
      .until = next_due,
      .otherwise = {Code::not_found, "the pool has nothing ready"},
      .line = topic_of_pool(claimant.pool + '\n' + claimant.caller.prefix),
      .own_topic = claimant.key ? std::optional(topic_of(receipt_key(claimant))) : std::nullopt};
  for (const FenceView& task : line) {
    const std::optional<Wait> drain = wait_for_full_drain(task, context.now);
    wait.until = std::min(wait.until, known(drain).until);
    if (wait.topics.size() < most_watched) {
      wait.topics.push_back(topic_of(task.name));
    } else {
      wait.until = std::min<Time>(wait.until, context.now + std::chrono::seconds(1));
    }
  }
  return wait;
}

}  // namespace picket
