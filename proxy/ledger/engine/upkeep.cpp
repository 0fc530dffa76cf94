#include "proxy/ledger/engine/upkeep.hpp"

#include <set>

#include "policy/state/leases.hpp"
#include "policy/state/outcome.hpp"
#include "policy/state/restore.hpp"
#include "policy/state/retention.hpp"

namespace picket::ledger {
namespace {

std::vector<const Operation*> open_operations(Transaction& transaction, State state) {
  return transaction.load(transaction.reader().find(&Searches::open_operations, state));
}

}  // namespace

bool keep_up(Transaction& transaction, const Limits& limits, std::size_t limit) {
  const Time now = transaction.context.now;
  transaction.trail.release_notices();
  transaction.trail.trim(transaction.store(), limits.max_events);

  const auto receipts = transaction.reader().find(&Searches::due_receipts, now, limit);
  transaction.apply({.forgotten_receipts = receipts});

  const auto operations = transaction.reader().find(&Searches::due_operations, now, limit);
  for (const Operation* const operation : transaction.load(operations)) {
    transaction.apply(expire(*operation, now));
  }
  const bool has_more_tasks = age_tasks(transaction, limit);
  return transaction.store().tidy() || operations.size() == limit || has_more_tasks ||
         receipts.size() == limit;
}

void abandon_attempts_of(Transaction& transaction, const std::function<bool(NodeId)>& is_dead) {
  for (const Operation* const operation : open_operations(transaction, State::in_flight)) {
    transaction.apply(abandon_attempts(*operation, is_dead, transaction.context.now));
  }
}

bool age_tasks(Transaction& transaction, std::size_t limit) {
  const Context& context = transaction.context;
  const auto due = transaction.reader().find(&Searches::due_tasks, context.now, limit);
  for (const Fence* const task : transaction.load(due)) {
    transaction.apply(lapse(*task, context));
    transaction.apply(expire(*task, context.now));
  }
  return due.size() == limit;
}

std::size_t start_over(Transaction& transaction, const std::string& why) {
  const auto claimed = transaction.load(transaction.reader().find(&Searches::claimed_tasks));
  transaction.apply(picket::start_over(why));
  for (const Fence* const task : claimed) {
    transaction.apply(picket::start_over(*task, why, transaction.context));
  }
  for (const State state : {State::in_flight, State::unknown}) {
    for (const Operation* const operation : open_operations(transaction, state)) {
      transaction.apply(picket::start_over(*operation, transaction.context.now));
    }
  }
  return claimed.size();
}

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
