#include "proxy/ledger/commands/calls.hpp"

namespace picket::ledger {

void namesakes_needs(Needs& needs, const Digest& call) {
  const auto name = needs.fence(name_of_call(call), Use::change);
  for (const Hold& hold : name ? name->holds : std::span<const Hold>()) {
    needs.operation(hold.operation);
  }
}

std::vector<const Operation*> namesakes_of(const Rows& rows, const Digest& call) {
  std::vector<const Operation*> operations;
  for (const Hold& hold : rows.fence(name_of_call(call)).holds) {
    operations.push_back(rows.operation(hold.operation));
  }
  return operations;
}

const Command<Done, CallResult> report_call{
    [](Needs& needs, const CallResult& result) { namesakes_needs(needs, result.call); },
    [](const Rows& rows, const Context& context, const CallResult& result) {
      const auto found = namesakes_of(rows, result.call);
      return Ruling<Done>{Done{}, found.size() == 1
                                      ? close_call(*found.front(), result.report, context.now)
                                      : Changes{}};
    }};

const Command<Done, Digest> cancel_call{
    namesakes_needs, [](const Rows& rows, const Context& /*context*/, const Digest& call) {
      const auto found = namesakes_of(rows, call);
      return Ruling<Done>{Done{},
                          found.size() == 1 ? picket::cancel_call(*found.front()) : Changes{}};
    }};

const Command<bool, OperationId> is_cancelled{
    [](Needs& needs, const OperationId& id) { needs.operation(id); },
    [](const Rows& rows, const Context& /*context*/, const OperationId& id) {
      const Operation* const operation = rows.operation(id);
      return Ruling<bool>{operation != nullptr && operation->is_cancelled};
    }};

}  // namespace picket::ledger
