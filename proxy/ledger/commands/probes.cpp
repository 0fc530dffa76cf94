#include "proxy/ledger/commands/probes.hpp"

namespace picket::ledger {
namespace {

void probe_needs(Needs& needs, const OperationId& id) { needs.operation(id); }
void due_needs(Needs& needs, const std::size_t& most) { needs.due_probes(most); }
void result_needs(Needs& needs, const ProbeResult& it) { needs.operation(it.ticket.operation); }
void before_needs(Needs& needs, const Before& before) { needs.operation(before.operation); }

ProbeOrder order(const Operation& operation, Time now, Changes& changes) {
  return {changes.operations.emplace_back(begin_probe(operation, now).operations.front()), now};
}

Ruling<std::optional<ProbeOrder>> decide_probe(const Rows& rows, const Context& context,
                                               const OperationId& id) {
  Ruling<std::optional<ProbeOrder>> ruling;
  if (const Operation* const operation = rows.operation(id);
      operation != nullptr && can_probe(*operation)) {
    ruling.decision = std::optional(order(*operation, context.now, ruling.changes));
  }
  return ruling;
}

Ruling<std::vector<ProbeOrder>> decide_due(const Rows& rows, const Context& context,
                                           const std::size_t& /*most*/) {
  std::vector<ProbeOrder> orders;
  Changes changes;
  for (const OperationId id : known(rows.found.due_probes)) {
    orders.push_back(order(*rows.operation(id), context.now, changes));
  }
  return {std::move(orders), std::move(changes)};
}

Ruling<State> decide_result(const Rows& rows, const Context& context, const ProbeResult& result) {
  const Operation* const operation = rows.operation(result.ticket.operation);
  if (operation == nullptr) {
    return {State::unknown};
  }
  Changes changes = end_probe(*operation, result, context.now);
  const State state = (changes.operations.empty() ? *operation : changes.operations.back()).state();
  return {state, std::move(changes)};
}

Ruling<Done> decide_before(const Rows& rows, const Context& /*context*/, const Before& before) {
  const Operation* const operation = rows.operation(before.operation);
  return {Done{}, operation != nullptr ? note_before(*operation, before.observation) : Changes{}};
}

}  // namespace

const Command<std::optional<ProbeOrder>, OperationId> take_probe{probe_needs, decide_probe};
const Command<std::vector<ProbeOrder>, std::size_t> take_due_probes{due_needs, decide_due};
const Command<State, ProbeResult> report_probe{result_needs, decide_result};
const Command<Done, Before> record_before{before_needs, decide_before};

}  // namespace picket::ledger
