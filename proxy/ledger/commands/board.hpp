#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "policy/access.hpp"
#include "proxy/ledger/command.hpp"
#include "proxy/ledger/commands/page.hpp"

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

TaskCard card_of(Transaction& transaction, const FenceName& task);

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
Decision<Page<TaskCard>> list_tasks(Transaction& transaction, const TaskFilter& filter);
Decision<Page<Fence>> list_fences(Transaction& transaction, const NameFilter& filter);

}  // namespace picket::ledger
