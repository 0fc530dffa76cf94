#pragma once

#include "policy/state/claims.hpp"
#include "policy/state/outside.hpp"
#include "proxy/ledger/commands/board.hpp"

// Changing tasks and fences.
namespace picket::ledger {

struct AddedTask {
  TaskCard card;
  bool is_new = false;
};

Decision<AddedTask> add_task(Transaction& transaction, const NewTask& request);
/// `not_found` means that the pool has nothing ready.
Decision<TaskCard> claim(Transaction& transaction, const Claimant& claimant);
Decision<TaskCard> renew(Transaction& transaction, const Renewal& renewal);
Decision<TaskCard> end_claim(Transaction& transaction, const Ending& ending);
Decision<TaskCard> reopen(Transaction& transaction, const Reopening& reopening);

Decision<Done> raise_fence(Transaction& transaction, const FenceMove& move);
Decision<Done> reset_fence(Transaction& transaction, const FenceMove& move);

}  // namespace picket::ledger
