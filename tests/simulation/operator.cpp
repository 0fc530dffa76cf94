#include "tests/simulation/operator.hpp"

#include "proxy/ledger/commands/claims.hpp"
#include "proxy/ledger/commands/operations.hpp"

namespace picket::simulation {
namespace {

using Ids = std::vector<OperationId>;

struct Inquiry {
  World& world;
  Oracle& oracle;
  OperationId operation;
};

Decision<Ids> list_open(ledger::Transaction& transaction, const Done& /*nothing*/) {
  Ids open;
  transaction.reader()
      .sql(ledger::Sees::all)
      .query(
          "SELECT id FROM operations WHERE state <> 'completed' AND state = 'unknown'"
          " UNION SELECT operation FROM holds",
          {}, [&](const ledger::Row& row) { open.push_back(OperationId{row.integer(0)}); });
  return open;
}

Verdict verdict_on(const Operation& operation, Oracle& oracle) {
  const bool is_applied = oracle.is_applied(operation.path);
  return {anyone, operation.id, is_applied, "seen",
          is_applied ? response_to(operation.path) : nullptr};
}

void inquiry_needs(ledger::Needs& needs, const Inquiry& inquiry) {
  if (const Operation* const operation = needs.operation(inquiry.operation)) {
    ledger::resolve.needs(needs, verdict_on(*operation, inquiry.oracle));
  }
}

/// It looks and resolves under the operation's lock, so that what it has seen is still true.
Ruling<ledger::OperationCard> decide_inquiry(const ledger::Rows& rows, const Context& context,
                                             const Inquiry& inquiry) {
  const Operation* const operation = rows.operation(inquiry.operation);
  if (operation == nullptr || operation->state() == State::in_flight ||
      inquiry.oracle.may_yet_land(operation->path)) {
    return {Refusal(Code::conflict, "it is too early to tell")};
  }
  const Verdict verdict = verdict_on(*operation, inquiry.oracle);
  inquiry.world.note("operator resolves {} as {}", operation->path,
                     verdict.is_applied ? "applied" : "not applied");
  return ledger::resolve.decide(rows, context, verdict);
}

void note_verdict(Process& process, Oracle& oracle, const ledger::OperationCard& card,
                  Time /*now*/) {
  process.at_commit([&oracle, task = card.operation.fence()->text] { oracle.resolved(task); });
}

std::shared_ptr<ledger::TaskOrders> orders_for(std::string_view task,
                                               std::optional<TaskGroup> group) {
  return std::make_shared<ledger::TaskOrders>(
      ledger::TaskOrders{anyone, {{std::string(task)}}, group, "by the operator"});
}

void reopen(Process& process, Oracle& oracle, TaskGroup group) {
  for (const std::string_view task : tasks) {
    // A command brings its task up to date, which could hide that the ledger has lost sight of it.
    if (group == TaskGroup::cancelled && !oracle.is_cancelled(std::string(task))) {
      continue;
    }
    const auto decided = [&process, &oracle, task](std::size_t count, Time /*now*/) {
      if (count > 0) {
        process.at_commit([&oracle, task] { oracle.reopened(std::string(task)); });
      }
    };
    process.ask(ledger::reopen_tasks, orders_for(task, group), 0s, decided, nullptr);
  }
}

void abandoning_needs(ledger::Needs& needs, const Ticket& ticket) {
  ledger::abandon.needs(needs, {anyone, ticket.operation});
}

/// A later attempt may be yet to be sent, which the operator could not see.
Ruling<ledger::OperationCard> decide_abandoning(const ledger::Rows& rows, const Context& context,
                                                const Ticket& ticket) {
  const Operation* const operation = rows.operation(ticket.operation);
  if (operation == nullptr || operation->attempts.back().id != ticket.attempt) {
    return {Refusal(Code::conflict, "it has ended")};
  }
  return ledger::abandon.decide(rows, context, {anyone, ticket.operation, "it hangs"});
}

}  // namespace

void abandon(Process& process, const Ticket& ticket) {
  process.ask(ledger::Command<ledger::OperationCard, Ticket>{abandoning_needs, decide_abandoning},
              std::make_shared<Ticket>(ticket), 0s, nullptr, nullptr);
}

void cancel(Process& process, Oracle& oracle, std::string_view task) {
  const auto decided = [&process, &oracle, task](std::size_t count, Time now) {
    if (count > 0) {
      process.at_commit([&oracle, task, now] { oracle.cancelled(std::string(task), now); });
    }
  };
  if (process.is_up()) {
    process.ask(ledger::cancel_tasks, orders_for(task, std::nullopt), 0s, decided, nullptr);
  }
}

void reconcile(Process& process, World& world, Oracle& oracle) {
  const auto inquire = [&](const Checked<Ids>& open) {
    for (const OperationId id : open ? *open : Ids()) {
      process.ask(ledger::Command<ledger::OperationCard, Inquiry>{inquiry_needs, decide_inquiry},
                  std::make_shared<Inquiry>(Inquiry{world, oracle, id}), 0s,
                  std::bind_front(note_verdict, std::ref(process), std::ref(oracle)), nullptr);
    }
  };
  if (process.is_up()) {
    process.ask(ledger::Chore<Ids, Done>{list_open}, std::make_shared<Done>(), 0s, nullptr,
                inquire);
    reopen(process, oracle, TaskGroup::cancelled);
    // No verdict brings back an answer that has expired, or makes a careless agent read a refusal.
    // Any other block must end by itself.
    if (world.has_agents ? !world.has_only_careless_runs && world.chance(30)
                         : world.route.keep_response < 1h) {
      reopen(process, oracle, TaskGroup::blocked);
    }
  }
}

}  // namespace picket::simulation
