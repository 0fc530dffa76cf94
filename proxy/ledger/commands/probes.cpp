#include "proxy/ledger/commands/probes.hpp"

#include "proxy/ledger/commands/naming.hpp"

namespace picket::ledger {
namespace {

constexpr std::size_t most_due_seen = 256;

void due_needs(Needs& needs, const ProbesOut& /*out*/) { needs.due_probes(most_due_seen); }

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

Ruling<DueProbes> decide_due(const Rows& rows, const Context& context, const ProbesOut& before) {
  const std::vector<OperationId>& ids = known(rows.found.due_probes);
  const bool may_hide_others = ids.size() == most_due_seen;
  ProbesOut out = before;
  DueProbes due;
  Changes changes;
  for (const OperationId id : ids) {
    const Operation& operation = *rows.operation(id);
    if (out.try_begin(probe_group_of(operation))) {
      due.orders.push_back(order(operation, context.now, changes));
    } else if (may_hide_others) {
      changes.operations.push_back(put_off_probe(operation, context.now));
    }
  }
  due.has_more = may_hide_others || (!due.orders.empty() && due.orders.size() < ids.size());
  return {std::move(due), std::move(changes)};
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

Ruling<Done> decide_arming(const Rows& rows, const Context& /*context*/, const LateProbe& late) {
  const Operation* const operation = rows.operation(late.operation);
  return operation != nullptr ? picket::arm_late(*operation, late) : Ruling<Done>{};
}

Ruling<Done> decide_clearance(const Rows& rows, const Context& context, const Clearance& it) {
  const Operation* const operation = rows.operation(it.operation);
  return operation != nullptr ? picket::clear_late(*operation, it, context.now) : Ruling<Done>{};
}

}  // namespace

const Command<std::optional<ProbeOrder>, OperationId> take_probe{name_operation, decide_probe};
const Command<DueProbes, ProbesOut> take_due_probes{due_needs, decide_due};
const Command<State, ProbeResult> report_probe{name_operation, decide_result};
const Command<Done, Before> record_before{name_operation, decide_before};
const Command<Done, LateProbe> arm_late{name_operation, decide_arming};
const Command<Done, Clearance> clear_late{name_operation, decide_clearance};

}  // namespace picket::ledger
