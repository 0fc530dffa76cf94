#include "proxy/ledger/engine/heartbeats.hpp"

#include <set>

#include "proxy/ledger/engine/upkeep.hpp"

namespace picket::ledger {

void Heartbeats::beat(Transaction& transaction, Cluster& cluster, Duration uptime) {
  const Time now = transaction.context.now;
  const Heartbeat so_far = latest();
  pending_.reset();
  if (!so_far.is_beat_due(now, uptime)) {
    return;
  }
  cluster.beat(transaction.context.node, now);
  if (!pending_.emplace(so_far.after_beat(now, uptime)).may_judge(now)) {
    return;
  }
  const auto beats = cluster.last_beats();
  std::set<NodeId> living;
  for (const auto& [node, seen_at] : beats) {
    if (is_dead(seen_at, now)) {
      cluster.forget(node);
    } else {
      living.insert(node);
    }
  }
  if (living.size() < beats.size()) {
    abandon_attempts_of(transaction, [&](NodeId node) { return !living.contains(node); });
  }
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
