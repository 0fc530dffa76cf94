#pragma once

#include <cstddef>
#include <functional>

#include "proxy/ledger/limits.hpp"
#include "proxy/ledger/transaction.hpp"

namespace picket::ledger {

/// Loads the operations whose ids the statement gives.
std::vector<OperationId> load_operations(Transaction& transaction, std::string_view statement,
                                         std::initializer_list<Value> values);

/// Removes up to `limit` rows of each kind that have expired, and returns whether more are due.
/// No answer depends on it.
bool keep_up(Transaction& transaction, const Limits& limits, std::size_t limit);

/// Makes unknown all attempts in flight on nodes that have died.
void abandon_attempts_of(Transaction& transaction, const std::function<bool(NodeId)>& is_dead);

/// For a ledger that may have lost commits: ends all leases, makes attempts in flight unknown,
/// spoils all probes, and asks for the pause. Returns how many tasks were claimed.
std::size_t start_over(Transaction& transaction, const std::string& why);

/// Brings up to `limit` tasks up to date whose time has come, and returns whether there are more.
bool age_tasks(Transaction& transaction, std::size_t limit = 1024);
/// When the next task's time comes.
Time next_task_due(Transaction& transaction);

}  // namespace picket::ledger
