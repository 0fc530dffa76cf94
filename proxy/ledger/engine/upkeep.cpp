#include "proxy/ledger/engine/upkeep.hpp"

#include "policy/state/leases.hpp"
#include "policy/state/outcome.hpp"
#include "policy/state/restore.hpp"
#include "policy/state/retention.hpp"

namespace picket::ledger {
namespace {

std::vector<const Operation*> open_operations(Transaction& transaction, State state) {
  return transaction.load(transaction.reader().find(&Searches::open_operations, state));
}

}  // namespace

bool keep_up(Transaction& transaction, const Limits& limits, std::size_t limit) {
  const Time now = transaction.context.now;
  transaction.trail.release_notices();
  transaction.trail.trim(transaction.store(), limits.max_events);

  const auto receipts = transaction.reader().find(&Searches::due_receipts, now, limit);
  transaction.apply({.forgotten_receipts = receipts});

  const auto operations = transaction.reader().find(&Searches::due_operations, now, limit);
  for (const Operation* const operation : transaction.load(operations)) {
    transaction.apply(expire(*operation, now));
  }
  const bool has_more_tasks = age_tasks(transaction, limit);
  return transaction.store().tidy() || operations.size() == limit || has_more_tasks ||
         receipts.size() == limit;
}

void abandon_attempts_of(Transaction& transaction, const std::function<bool(NodeId)>& is_dead) {
  for (const Operation* const operation : open_operations(transaction, State::in_flight)) {
    transaction.apply(abandon_attempts(*operation, is_dead, transaction.context.now));
  }
}

bool age_tasks(Transaction& transaction, std::size_t limit) {
  const Context& context = transaction.context;
  const auto due = transaction.reader().find(&Searches::due_tasks, context.now, limit);
  for (const Fence* const task : transaction.load(due)) {
    transaction.apply(lapse(*task, context));
    transaction.apply(expire(*task, context.now));
  }
  return due.size() == limit;
}

std::size_t start_over(Transaction& transaction, const std::string& why) {
  const auto claimed = transaction.load(transaction.reader().find(&Searches::claimed_tasks));
  transaction.apply(picket::start_over(why));
  for (const Fence* const task : claimed) {
    transaction.apply(picket::start_over(*task, why, transaction.context));
  }
  for (const State state : {State::in_flight, State::unknown}) {
    for (const Operation* const operation : open_operations(transaction, state)) {
      transaction.apply(picket::start_over(*operation, transaction.context.now));
    }
  }
  return claimed.size();
}

}  // namespace picket::ledger
