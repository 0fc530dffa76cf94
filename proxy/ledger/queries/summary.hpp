#pragma once

#include "proxy/ledger/queries/board.hpp"

// What is told of many tasks at once, and of one task's writes.
namespace picket::ledger {

struct SummaryFilter {
  TaskFilter tasks;
  bool is_only_at_rest = false;  // count only if all are finished or blocked
};

struct Summary {
  TaskCounts counts;
  std::optional<FenceName> unfinished;  // in place of the counts: a task to wait for
};

/// Counts by pool are kept. With a name or a prefix, it goes through an index of those that match.
extern const Query<Summary, SummaryFilter> summarize;

struct PoolsCounts {
  std::vector<PoolCounts> pools;
  TaskCounts rest;
};

/// So many pools, and the sum of all others.
extern const Query<PoolsCounts, std::size_t> count_pools;

/// The same, of the tasks that the filter's caller may see. Tasks in no pool are among the rest.
extern const Query<PoolsCounts, TaskFilter> list_pools;

/// Whether `list_writes` could find any. It costs the ledger's thread nothing.
extern const Query<bool, FenceName> has_writes;

struct TaskName {
  const Caller& caller;
  FenceName task;
};

/// The task's latest writes, oldest first, without what only an operation's own page shows.
extern const Query<std::vector<Operation>, TaskName> list_writes;

}  // namespace picket::ledger
