#include "proxy/ledger/commands/calls.hpp"

#include "proxy/ledger/commands/naming.hpp"

namespace picket::ledger {

const Command<Done, CallResult> report_call{
    [](Needs& needs, const CallResult& result) { name_holders(needs, name_of_call(result.call)); },
    [](const Rows& rows, const Context& context, const CallResult& result) {
      const auto found = holders_in(rows, name_of_call(result.call));
      return Ruling<Done>{Done{}, found.size() == 1
                                      ? close_call(*found.front(), result.report, context.now)
                                      : Changes{}};
    }};

const Command<Done, Digest> cancel_call{
    [](Needs& needs, const Digest& call) { name_holders(needs, name_of_call(call)); },
    [](const Rows& rows, const Context& /*context*/, const Digest& call) {
      const auto found = holders_in(rows, name_of_call(call));
      return Ruling<Done>{Done{},
                          found.size() == 1 ? picket::cancel_call(*found.front()) : Changes{}};
    }};

const Command<bool, OperationId> is_cancelled{
    name_operation, [](const Rows& rows, const Context& /*context*/, const OperationId& id) {
      const Operation* const operation = rows.operation(id);
      return Ruling<bool>{operation != nullptr && operation->is_cancelled};
    }};

}  // namespace picket::ledger
