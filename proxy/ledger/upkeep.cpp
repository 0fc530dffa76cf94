#include "proxy/ledger/upkeep.hpp"

#include "policy/base/spelling.hpp"
#include "policy/state/leases.hpp"
#include "policy/state/outcome.hpp"
#include "policy/state/probing.hpp"
#include "policy/state/retention.hpp"

namespace picket::ledger {
namespace {

bool expire_operations(Transaction& transaction, std::size_t limit) {
  const Time now = transaction.now();
  const auto due = load_operations(
      transaction, "SELECT id FROM operations WHERE due_at <= $1 ORDER BY due_at LIMIT $2",
      {ticks(now), static_cast<std::int64_t>(limit)});
  for (const OperationId id : due) {
    const Operation& operation = *transaction.operation(id);
    if (expires_at(operation) <= now) {
      transaction.erase_operation(id);
    } else {
      Operation without_response = operation;
      without_response.has_response = keeps_response(operation, now);
      transaction.apply({.operations = {std::move(without_response)}});
    }
  }
  return due.size() == limit;
}

bool expire_receipts(Transaction& transaction, std::size_t limit) {
  Sql& sql = transaction.sql();
  std::vector<std::string> due;
  sql.query("SELECT key_hash FROM claim_receipts WHERE due_at <= $1 LIMIT $2",
            {ticks(transaction.now()), static_cast<std::int64_t>(limit)},
            [&](const Row& row) { due.emplace_back(row.bytes(0)); });
  for (const std::string& key : due) {
    sql.execute("DELETE FROM claim_receipts WHERE key_hash = $1", {Blob{key}});
  }
  return due.size() == limit;
}

/// Each kind has its own bound, so that no flood of one kind pushes out another.
void trim_events(Transaction& transaction, std::int64_t most) {
  for (auto& [kind, written] : transaction.event_counts()) {
    if (written > most / 100) {
      Sql& sql = transaction.sql();
      sql.execute(
          "DELETE FROM events WHERE kind = $1 AND id <="
          " (SELECT id FROM events WHERE kind = $1 ORDER BY id DESC LIMIT 1 OFFSET $2)",
          {spell(kind), most});
      if (kind == EventKind::unknown) {
        sql.execute(
            "DELETE FROM findings WHERE id <= (SELECT id FROM findings ORDER BY id DESC LIMIT 1 "
            "OFFSET $1)",
            {most});
      }
      written = 0;
    }
  }
}

}  // namespace

std::vector<OperationId> load_operations(Transaction& transaction, std::string_view statement,
                                         std::initializer_list<Value> values) {
  std::vector<OperationId> ids;
  transaction.sql().query(statement, values,
                          [&](const Row& row) { ids.push_back(OperationId{row.integer(0)}); });
  transaction.prefetch({.operations = ids});
  return ids;
}

bool keep_up(Transaction& transaction, const Limits& limits, std::size_t limit) {
  transaction.write_notices();
  trim_events(transaction, limits.max_events);
  const bool has_more_receipts = expire_receipts(transaction, limit);
  const bool has_more_operations = expire_operations(transaction, limit);
  const bool has_more_tasks = age_tasks(transaction, limit);
  return transaction.store().tidy() || has_more_operations || has_more_tasks || has_more_receipts;
}

void abandon_attempts_of(Transaction& transaction, const std::function<bool(NodeId)>& is_dead) {
  for (const OperationId id : load_operations(
           transaction,
           "SELECT id FROM operations WHERE state <> 'completed' AND state = 'in_flight'", {})) {
    transaction.apply(abandon_attempts(*transaction.operation(id), is_dead, transaction.now()));
  }
}

bool age_tasks(Transaction& transaction, std::size_t limit) {
  std::vector<FenceName> due;
  transaction.sql().query("SELECT name FROM fences WHERE due_at <= $1 ORDER BY due_at LIMIT $2",
                          {ticks(transaction.now()), static_cast<std::int64_t>(limit)},
                          [&](const Row& row) { due.push_back({std::string(row.bytes(0))}); });
  transaction.prefetch({.fences = due});
  for (const FenceName& name : due) {
    Fence fence = *transaction.fence(name).fence;
    if (fence.as_task().texts_until <= transaction.now()) {
      fence.as_task().texts_until = never;
      transaction.apply({.fences = {std::move(fence)}});
      transaction.sql().execute("DELETE FROM task_texts WHERE task = $1", {name.text});
    }
  }
  return due.size() == limit;
}

std::size_t start_over(Transaction& transaction, const std::string& why) {
  std::vector<FenceName> claimed;
  transaction.sql().query("SELECT name FROM fences WHERE state = 'claimed'", {},
                          [&](const Row& row) { claimed.push_back({std::string(row.bytes(0))}); });
  transaction.prefetch({.fences = claimed});
  transaction.record({.kind = EventKind::restore, .detail = why});
  for (const FenceName& name : claimed) {
    const Fence& task = *transaction.fence(name).fence;
    if (task.as_task().state == TaskState::claimed) {
      transaction.apply(end_lease(task, Lease::revoked, why, transaction.context()));
    }
  }
  for (const std::string_view state : {spell(State::in_flight), spell(State::unknown)}) {
    for (const OperationId id : load_operations(
             transaction, "SELECT id FROM operations WHERE state <> 'completed' AND state = $1",
             {state})) {
      // Its node may live, and yet have made a report that is lost.
      transaction.apply(abandon_attempts(
          *transaction.operation(id), [](NodeId) { return true; }, transaction.now(),
          "the ledger may have lost how it ended"));
      Changes changes;
      spoil_probe(*transaction.operation(id), "the ledger may have lost a later write", changes);
      transaction.apply(std::move(changes));
    }
  }
  transaction.pause_until(never);
  return claimed.size();
}

Time next_task_due(Transaction& transaction) {
  return from_ticks(
      transaction.sql()
          .integer("SELECT due_at FROM fences WHERE due_at IS NOT NULL ORDER BY due_at LIMIT 1")
          .value_or(ticks(never)));
}

}  // namespace picket::ledger
