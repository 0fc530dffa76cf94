#include "proxy/ledger/presence.hpp"

#include <set>

#include "proxy/ledger/upkeep.hpp"

namespace picket::ledger {
namespace {

void bury_the_dead(Transaction& transaction) {
  std::set<NodeId> living;
  std::vector<std::int64_t> dead;
  transaction.sql().query("SELECT id, seen_at FROM nodes", {}, [&](const Row& row) {
    if (is_dead(from_ticks(row.integer(1)), transaction.now())) {
      dead.push_back(row.integer(0));
    } else {
      living.insert(NodeId{row.integer(0)});
    }
  });
  if (!dead.empty()) {
    abandon_attempts_of(transaction, [&](NodeId node) { return !living.contains(node); });
  }
  for (const std::int64_t node : dead) {
    transaction.sql().execute("DELETE FROM nodes WHERE id = $1", {node});
  }
}

}  // namespace

void Presence::beat(Transaction& transaction, Duration uptime) {
  const Time now = transaction.now();
  const Pulse so_far = pulse();
  pending_.reset();
  if (!so_far.is_beat_due(now, uptime)) {
    return;
  }
  transaction.sql().execute(
      "INSERT INTO nodes VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET seen_at = $2",
      {static_cast<std::int64_t>(transaction.context().node), ticks(now)});
  if (pending_.emplace(so_far.after_beat(now, uptime)).may_judge(now)) {
    bury_the_dead(transaction);
  }
}

void Presence::confirm() {
  if (pending_) {
    const std::scoped_lock lock(mutex_);
    pulse_ = *pending_;
  }
}

Pulse Presence::pulse() const {
  const std::scoped_lock lock(mutex_);
  return pulse_;
}

}  // namespace picket::ledger
