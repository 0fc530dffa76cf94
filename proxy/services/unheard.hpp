#pragma once

#include "proxy/ledger/ledger.hpp"

namespace picket {

/// Tells the ledger that a claim has not had a write's answer after all. Tries until the ledger has
/// that, or picket stops.
Async<> report_unheard(ledger::Ledger& ledger, OperationId operation, Token token);

}  // namespace picket
