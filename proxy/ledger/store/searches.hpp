#pragma once

#include <limits>
#include <string>

#include "policy/state/finding.hpp"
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

/// An open task's place in its pool.
struct Place {
  std::int64_t sequence = 0;
  FenceName task;
};

/// Both are JSON, or empty for none.
struct TaskTexts {
  std::string payload;
  std::string result;
};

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
  using Limit = std::size_t;

  Search<OperationId(Time now, Limit)> due_operations, due_probes;
  Search<OperationId(State)> open_operations;
  Search<std::int64_t()> unknown_count;
  Search<OperationId(Text fence, Limit)> holders;  // by their holds, the last to settle first
  Search<FenceName(Time now, Limit)> due_tasks;
  Search<Time()> next_task_due;
  Search<FenceName()> claimed_tasks;
  Search<std::int64_t(TaskState, Limit)> task_count;
  Search<TaskTexts(Text task)> texts;
  Search<Place(Text pool, std::int64_t after, Limit)> line;
  Search<Stored<Receipt>(Digest key)> receipt;
  Search<Digest(Time now, Limit)> due_receipts;

  // In the order of names.
  Search<Place(Text pool, Text from, Text below, Limit)> line_by_name;
  Search<Stored<Fence>(Text from, Text below, Limit)> fences;
  Search<Stored<Fence>(TaskState, Text from, Text below, Limit)> tasks;
  Search<Stored<Fence>(TaskState, Text from, Text below, Limit, Text pool)> tasks_of_pool;

  // In the cursor's order. Each has two {}, which the store fills in: a comparison and a direction.
  Search<OperationId(Cursor, Limit, Text fence)> behind_further_fence;
  Search<Stored<Operation>(Cursor, Limit)> operations;
  Search<Stored<Operation>(Cursor, Limit, State)> operations_in_state;  // any but `completed`
  Search<Stored<Finding>(Cursor, Limit)> findings;
  Search<Stored<Event>(Cursor, Limit)> events;
  Search<Stored<Event>(Cursor, Limit, Text fence)> events_of_fence;
  Search<Stored<Event>(Cursor, Limit, EventKind)> events_of_kind;
};

}  // namespace picket::ledger
