#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/state/claims.hpp"
#include "proxy/ledger/queries/query.hpp"

// Reading tasks and fences.
namespace picket::ledger {

/// A task with all that the API shows of it.
struct TaskCard {
  Fence fence;
  TaskTexts texts;
  std::vector<OperationId> unresolved;
  Time now;
  bool is_takeover = false;  // the claim that it answers has just taken it over

  /// Leaves each id once, and only the latest if there are too many.
  void sort_unresolved();
};

/// The card's texts, with those too that were too long for the ledger's thread.
extern const Query<TaskTexts, TaskCard> read_texts;

struct NameFilter {
  const Caller& caller;
  std::optional<FenceName> name;
  std::string prefix;
  std::string after;
  std::size_t limit = 0;
};

struct TaskFilter {
  NameFilter names;
  std::optional<std::string> pool;
  std::optional<TaskGroup> group;
  bool is_unfinished = false;
};

/// Both are in the order of names.
extern const Query<Page<TaskCard>, TaskFilter> list_tasks;
extern const Query<Page<Fence>, NameFilter> list_fences;

/// Only the names of a page's tasks.
extern const Query<Page<FenceName>, TaskFilter> name_tasks;

/// The names that the filter and its caller's prefix leave.
Checked<NameRange> range_of(const NameFilter& filter);

/// The first tasks of each group that the filter takes, with one more than its limit, by name.
std::vector<Stored<Fence>> find_tasks(Reader& reader, const TaskFilter& filter,
                                      const NameRange& range);

}  // namespace picket::ledger
