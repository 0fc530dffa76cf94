#pragma once

#include "policy/state/claims.hpp"
#include "policy/state/fencing.hpp"
#include "proxy/ledger/commands/command.hpp"
#include "proxy/ledger/queries/board.hpp"

// Changing tasks and fences.
namespace picket::ledger {

struct AddedTask {
  TaskCard card;
  bool is_new = false;
};

extern const Command<AddedTask, NewTask> add_task;

/// `not_found` means that the pool has nothing ready. A finished task is answered with its
/// card, as the refusal shows its result, which may be yet to be read.
extern const Command<TaskCard, Claimant> claim;
extern const Command<TaskCard, Renewal> renew;
extern const Command<TaskCard, Ending> end_claim;
extern const Command<TaskCard, Reopening> reopen;

extern const Command<Done, FenceMove> raise_fence;
extern const Command<Done, FenceMove> reset_fence;

}  // namespace picket::ledger
