#pragma once

#include "policy/state/fencing.hpp"
#include "policy/state/tasks.hpp"
#include "proxy/ledger/commands/command.hpp"
#include "proxy/ledger/queries/board.hpp"

// Changing tasks and fences.
namespace picket::ledger {

struct AddedTask {
  TaskCard card;
  bool is_new = false;
};

extern const Command<AddedTask, NewTask> add_task;
/// Gives how many were new.
extern const Command<std::size_t, std::vector<NewTask>> add_tasks;

/// `not_found` means that the pool has nothing ready. A finished task is answered with its
/// card, as the refusal shows its result, which may be yet to be read.
extern const Command<TaskCard, Claimant> claim;
extern const Command<TaskCard, Renewal> renew;
extern const Command<TaskCard, Ending> end_claim;
extern const Command<TaskCard, TaskOrder> reopen;

/// An operator's word on those of the tasks that are still in the group.
struct TaskOrders {
  const Caller& caller;
  std::vector<FenceName> tasks;
  std::optional<TaskGroup> group;
  std::string note;
  bool forgets_steps = false;

  TaskOrder for_task(const FenceName& task) const { return {caller, task, note, forgets_steps}; }
};

/// Each gives how many tasks it has changed. It passes over a damaged one.
extern const Command<std::size_t, TaskOrders> reopen_tasks;
extern const Command<std::size_t, TaskOrders> cancel_tasks;

extern const Command<Done, FenceName> await_task;

extern const Command<Done, FenceMove> raise_fence;
extern const Command<Done, FenceMove> reset_fence;

}  // namespace picket::ledger
