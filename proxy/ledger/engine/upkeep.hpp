#pragma once

#include <cstddef>
#include <functional>

#include "proxy/ledger/engine/transaction.hpp"
#include "proxy/ledger/limits.hpp"
#include "proxy/ledger/queries/query.hpp"

namespace picket::ledger {

/// Removes up to `limit` operations and receipts that have expired, and returns whether more are
/// due. No answer depends on it.
bool keep_up(Transaction& transaction, const Limits& limits, std::size_t limit);

/// Makes unknown all attempts in flight on nodes that have died.
void abandon_attempts_of(Transaction& transaction, const std::function<bool(NodeId)>& is_dead);

/// Applies policy/state/restore.hpp to all that is open. Returns how many tasks were claimed.
std::size_t start_over(Transaction& transaction, const std::string& why);

/// Brings a slice of the tasks up to date whose time has come, and notes when the next is due.
void age_tasks(Transaction& transaction);

/// Puts on record what a query of the subject must see, with this commit.
extern const Chore<Done, Subject> catch_up;

}  // namespace picket::ledger
