#pragma once

#include <limits>
#include <string>

#include "policy/base/units.hpp"
#include "policy/state/finding.hpp"
#include "policy/state/pools.hpp"
#include "policy/state/ruling.hpp"

namespace picket::ledger {

/// Where a list goes on, by id.
struct Cursor {
  std::optional<std::int64_t> after;
  bool is_newest_first = false;

  std::int64_t start() const {
    return after.value_or(is_newest_first ? std::numeric_limits<std::int64_t>::max() : 0);
  }
};

/// The ledger's thread reads no longer text or body. It gives the size, and a reader the rest.
inline constexpr std::size_t most_near_bytes = 16 * kib;
inline constexpr std::size_t any_length = std::numeric_limits<std::int32_t>::max();

/// Each is JSON, or empty for none.
struct TaskTexts {
  std::string payload;
  std::string result;
  std::string checkpoint;
  std::size_t far_payload = 0;  // the size of one that has not been read, as it is too long
  std::size_t far_result = 0;
  std::size_t far_checkpoint = 0;

  std::size_t far_bytes() const { return far_payload + far_result + far_checkpoint; }
  std::size_t near_bytes() const { return payload.size() + result.size() + checkpoint.size(); }
};

/// A task's card lists no more operations than this.
inline constexpr std::size_t most_unresolved = 1000;
/// A claim is told of so many of its task's writes.
inline constexpr std::size_t most_writes_told = 100;

/// A row of a list. It has no record if that is damaged, but still has its place in the order.
template <class Record>
struct Stored {
  std::int64_t id = 0;  // of an operation, a finding or an event
  std::string name;     // of a fence
  std::optional<Record> record;
};

/// A store may keep operations, responses and holds out of their tables until a statement must see
/// them.
enum class Sees : std::uint8_t { tasks_and_events, all };

/// A store's statement that takes the signature's parameters, in order, and gives rows of its
/// result.
template <class Signature>
struct Search {
  constexpr Search(const char* statement, Sees tables = Sees::tasks_and_events)
      : text(statement), sees(tables) {}

  std::string_view text;
  Sees sees;
};

/// sqlite/statements.cpp fills in all of these, or does not compile. Both stores use them.
struct Searches {
  using Text = std::string_view;
  using Number = std::int64_t;
  using Limit = std::size_t;

  Search<OperationId(Time now, Limit)> due_operations, due_probes;
  Search<OperationId(State)> open_operations;
  Search<std::int64_t()> unknown_count;
  Search<OperationId(Text fence, Time now, Limit)> holders;  // the last to settle first
  Search<OperationId(Text fence, Limit)> doubts;             // the latest first
  Search<OperationId(Number group, Number name, Number rank, Number after, Limit)> oldest_labelled,
      newest_labelled;
  Search<FenceName(Time now, Limit)> due_tasks;
  Search<Time(Time after)> next_task_due;
  Search<FenceName()> claimed_tasks;
  Search<OperationId(Text task, Limit)> landmarks;  // the latest first; see Write::landmark
  Search<OperationId(std::int64_t bucket, Text fence)> in_bucket;
  Search<PoolCounts()> all_counts;
  Search<PoolCounts(Text pool)> pool_counts;
  Search<PoolCounts(Limit)> pools;  // first those with tasks that are unfinished or have failed
  Search<Time(Text pool)> first_ready_at;
  Search<std::int64_t(TaskGroup, Text from, Text below)> task_count;
  Search<std::int64_t(TaskGroup, Text from, Text below, Text pool)> task_count_of_pool;
  Search<TaskTexts(Text task, Limit bytes)> texts;
  Search<Standing(Text pool, std::int64_t rank, std::int64_t sequence, Limit)> line;  // after those
  Search<Stored<Receipt>(Digest key)> receipt;
  Search<Digest(Time now, Limit)> due_receipts;

  // In the order of names.
  Search<Standing(Text pool, Text from, Text below, Limit)> line_by_name;
  Search<Stored<Fence>(Text from, Text below, Limit)> fences;
  Search<Stored<Fence>(TaskGroup, Text from, Text below, Limit)> tasks;
  Search<Stored<Fence>(TaskGroup, Text from, Text below, Limit, Text pool)> tasks_of_pool;

  // In the cursor's order. Each has two {}, which the store fills in: a comparison and a direction.
  Search<OperationId(Cursor, Limit, Text fence)> behind_further_fence;
  Search<Stored<Operation>(Cursor, Limit)> operations;
  Search<Stored<Operation>(Cursor, Limit, State)> operations_in_state;  // any but `completed`
  Search<Stored<Operation>(Cursor, Limit)> pending_operations;
  Search<Stored<Finding>(Cursor, Limit)> findings;
  Search<Stored<Event>(Cursor, Limit)> events;
  Search<Stored<Event>(Cursor, Limit, Text fence)> events_of_fence;
  Search<Stored<Event>(Cursor, Limit, EventKind)> events_of_kind;
};

}  // namespace picket::ledger
