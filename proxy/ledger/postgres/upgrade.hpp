#pragma once

#include "proxy/ledger/postgres/connection.hpp"
#include "proxy/ledger/store/store.hpp"

namespace picket::ledger::postgres {

/// Brings a ledger of format 1 to the present one, in one transaction, unless another node does so
/// first. Waits until the nodes of format 1 count as dead, and throws StoreError if one is alive.
void upgrade(Connection& connection, const Log& log);

}  // namespace picket::ledger::postgres
