#pragma once

#include "policy/state/resolution.hpp"
#include "proxy/ledger/commands/command.hpp"

namespace picket::ledger {

struct OperationName {
  const Caller& caller;
  OperationId id = OperationId::none;
};

struct OperationCard {
  Operation operation;
  LoadedResponse kept;  // if it is kept, and the caller is an operator or has its task
};

extern const Command<OperationCard, OperationName> show_operation;
extern const Command<OperationCard, Verdict> resolve;
extern const Command<OperationCard, Decree> abandon;
extern const Command<Done, Decree> forget;

}  // namespace picket::ledger
