#pragma once

#include <string>

#include "proxy/ledger/postgres/connection.hpp"

namespace picket::ledger::postgres {

/// Throws StoreError if a pooler shares the connection's session with other clients. `url` and
/// `skipped` are as for `connect`.
void check_has_session(Connection& connection, const std::string& url, std::size_t skipped);

}  // namespace picket::ledger::postgres
