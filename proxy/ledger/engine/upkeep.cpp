#include "proxy/ledger/engine/upkeep.hpp"

#include "policy/state/leases.hpp"
#include "policy/state/local_attempts.hpp"
#include "policy/state/outcome.hpp"
#include "policy/state/restore.hpp"
#include "policy/state/retention.hpp"
#include "proxy/ledger/commands/naming.hpp"

namespace picket::ledger {
namespace {

std::vector<const Operation*> open_operations(Transaction& transaction, State state) {
  return transaction.load(transaction.reader().find(&Searches::open_operations, state));
}

struct Amendment {
  OperationId operation;
  std::function<Changes(const Operation&, Time now)> rule;
};

/// For a change that a task may have to follow. As a command, it gets that task loaded, where
/// `apply` would drop it. Without a lock that it needs, it leaves that in `lacking`.
void amend(Transaction& transaction, const Amendment& amendment) {
  static const Command<Done, Amendment> command{
      name_operation, [](const Rows& rows, const Context& context, const Amendment& it) {
        return Ruling<Done>{Done{}, it.rule(*rows.operation(it.operation), context.now)};
      }};
  transaction.run(command, amendment);
}

}  // namespace

bool keep_up(Transaction& transaction, const Limits& limits, std::size_t limit) {
  constexpr Lock one_node_at_a_time{Topic{~std::uint64_t{0}}, true};
  const Time now = transaction.context.now;
  transaction.trail.release_notices();
  if (!transaction.try_lock(one_node_at_a_time)) {
    return false;
  }
  transaction.trail.trim(transaction.store(), limits.max_events);

  std::vector<Digest> receipts;
  transaction.reader().queue(receipts, &Searches::due_receipts, now, limit);
  const auto operations = transaction.reader().find(&Searches::due_operations, now, limit);
  transaction.apply({.forgotten_receipts = receipts});
  for (const Operation* const operation : transaction.load(operations)) {
    if (silent_at(*operation) <= now) {
      amend(transaction,
            {operation->id, [](const Operation& due, Time at) { return expire(due, at); }});
    } else {
      transaction.apply(expire(*operation, now));
    }
  }
  return transaction.store().tidy() || operations.size() == limit || receipts.size() == limit;
}

void abandon_attempts_of(Transaction& transaction, const std::function<bool(NodeId)>& is_dead) {
  const auto is_dead_node = [&](NodeId node) { return !is_runner(node) && is_dead(node); };
  const auto give_up = [&](const Operation& operation, Time now) {
    return abandon_attempts(operation, is_dead_node, now);
  };
  for (const Operation* const operation : open_operations(transaction, State::in_flight)) {
    amend(transaction, {operation->id, give_up});
  }
}

void age_tasks(Transaction& transaction) {
  const std::size_t limit = transaction.held().is_whole() ? 1024 : 128;
  const Context& context = transaction.context;
  std::vector<Time> later;
  transaction.reader().queue(later, &Searches::next_task_due, context.now);
  const auto due = transaction.reader().find(&Searches::due_tasks, context.now, limit);
  Time& next_due = transaction.work.next_task_due = later.empty() ? never : later.front();
  const std::vector<const Fence*> tasks = transaction.load(due);
  for (const Fence* const task : tasks) {
    transaction.bring_up_to_date(task->name);
    transaction.apply(expire(*task, context.now));
  }
  if (tasks.size() == limit) {
    next_due = context.now;
  } else if (tasks.size() < due.size()) {  // other nodes have the rest
    next_due = std::min<Time>(next_due, context.now + std::chrono::milliseconds(20));
  }
}

std::size_t start_over(Transaction& transaction, const std::string& why) {
  const auto claimed = transaction.load(transaction.reader().find(&Searches::claimed_tasks));
  transaction.apply(picket::start_over(why));
  for (const Fence* const task : claimed) {
    transaction.apply(picket::start_over(*task, why, transaction.context));
  }
  for (const State state : {State::in_flight, State::unknown}) {
    for (const Operation* const operation : open_operations(transaction, state)) {
      amend(transaction, {operation->id, [](const Operation& open, Time now) {
                            return picket::start_over(open, now);
                          }});
    }
  }
  return claimed.size();
}

const Chore<Done, Subject> catch_up{
    [](Transaction& transaction, const Subject& subject) -> Decision<Done> {
      if (subject == Subject::events) {
        transaction.trail.release_notices();
        return Done{};
      }
      if ((subject == Subject::tasks || subject == Subject::counts) &&
          transaction.store().cluster() != nullptr) {
        age_tasks(transaction);  // other nodes' leases, whose ends this one does not know
      }
      if (subject != Subject::counts) {
        transaction.store().publish();
      }
      return Done{};
    }};

}  // namespace picket::ledger
