#include "proxy/ledger/engine/heartbeats.hpp"

#include <set>

#include "proxy/ledger/engine/upkeep.hpp"

namespace picket::ledger {

bool Heartbeats::beat(Transaction& transaction, Cluster& cluster, Duration uptime) {
  const Time now = transaction.context.now;
  const Heartbeat so_far = latest();
  pending_.reset();
  if (!std::exchange(suspects_, false) && !so_far.is_beat_due(now, uptime)) {
    return true;
  }
  cluster.beat(transaction.context.node, now);
  if (!pending_.emplace(so_far.after_beat(now, uptime)).may_judge(now)) {
    return true;
  }
  std::set<NodeId> living;
  std::vector<NodeId> dead;
  for (const auto& [node, seen_at] : cluster.last_beats()) {
    if (is_dead(seen_at, now)) {
      dead.push_back(node);
    } else {
      living.insert(node);
    }
  }
  // Beside others, one that has just come back could have new attempts taken for lost.
  suspects_ = !dead.empty() && !transaction.held().is_whole();
  if (!dead.empty() && !suspects_) {
    std::ranges::for_each(dead, [&](NodeId node) { cluster.forget(node); });
    abandon_attempts_of(transaction, [&](NodeId node) { return !living.contains(node); });
  }
  return !suspects_;
}

void Heartbeats::confirm() {
  if (pending_) {
    const std::scoped_lock lock(mutex_);
    latest_ = *pending_;
  }
}

Heartbeat Heartbeats::latest() const {
  const std::scoped_lock lock(mutex_);
  return latest_;
}

}  // namespace picket::ledger
