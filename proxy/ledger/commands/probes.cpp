#include "proxy/ledger/commands/probes.hpp"

#include "proxy/ledger/upkeep.hpp"

namespace picket::ledger {
namespace {

ProbeOrder order(Transaction& transaction, OperationId id) {
  transaction.apply(begin_probe(*transaction.operation(id), transaction.now()));
  return {*transaction.operation(id), transaction.now()};
}

}  // namespace

Decision<std::optional<ProbeOrder>> take_probe(Transaction& transaction, const OperationId& id) {
  const Operation* const operation = transaction.operation(id);
  return operation != nullptr && can_probe(*operation) ? std::optional(order(transaction, id))
                                                       : std::nullopt;
}

Decision<std::vector<ProbeOrder>> take_due_probes(Transaction& transaction,
                                                  const std::size_t& most) {
  std::vector<ProbeOrder> orders;
  for (const OperationId id : load_operations(
           transaction, "SELECT id FROM operations WHERE probe_at <= $1 ORDER BY probe_at LIMIT $2",
           {ticks(transaction.now()), static_cast<std::int64_t>(most)})) {
    orders.push_back(order(transaction, id));
  }
  return orders;
}

Decision<State> report_probe(Transaction& transaction, const ProbeResult& result) {
  const Operation* const operation = transaction.operation(result.ticket.operation);
  if (operation == nullptr) {
    return State::unknown;
  }
  transaction.apply(end_probe(*operation, result, transaction.now()));
  return transaction.operation(result.ticket.operation)->state();
}

Decision<Done> record_before(Transaction& transaction, const Before& before) {
  if (const Operation* const operation = transaction.operation(before.operation)) {
    transaction.apply(note_before(*operation, before.observation));
  }
  return Done{};
}

}  // namespace picket::ledger
