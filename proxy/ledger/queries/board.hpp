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
  std::optional<TaskState> state;
};

/// Both are in the order of names.
extern const Query<Page<TaskCard>, TaskFilter> list_tasks;
extern const Query<Page<Fence>, NameFilter> list_fences;

/// Each count stops at 10,000, so that a scrape of a large ledger is cheap.
extern const Query<TaskCounts, Done> count_tasks;

}  // namespace picket::ledger
