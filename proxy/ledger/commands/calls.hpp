#pragma once

#include "policy/state/outcome.hpp"
#include "proxy/ledger/commands/command.hpp"

namespace picket::ledger {

// What one request says about the call of another, which it knows by name.

struct CallResult {
  Digest call;
  Report report;
};

extern const Command<Done, CallResult> report_call;
extern const Command<Done, Digest> cancel_call;
extern const Command<bool, OperationId> is_cancelled;

}  // namespace picket::ledger
