#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "policy/state/claims.hpp"
#include "proxy/ledger/queries/query.hpp"

// Reading tasks and fences.
namespace picket::ledger {

/// A task with all that the API shows of it.
struct TaskCard {
  Fence fence;
  std::string payload;  // these two are JSON, or empty for none
  std::string result;
  std::vector<OperationId> unresolved;
  Time now;
};

/// Reads the cards' texts, and puts into `unresolved` each operation that may be so.
void fill_in(Reader& reader, std::span<TaskCard> cards);

/// A pool's open tasks that a claimant may see, from the oldest on, as far as they have been read.
struct Line {
  std::vector<Place> places;
  std::optional<Time> next_due;  // of any task; set once the line is whole
};

/// Makes the line longer, or whole.
void extend(Reader& reader, const Claimant& claimant, Line& line);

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

/// Each count stops at 10,000, so that a scrape of a large ledger holds no write up.
extern const Query<TaskCounts, Done> count_tasks;

}  // namespace picket::ledger
