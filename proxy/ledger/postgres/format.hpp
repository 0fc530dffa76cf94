#pragma once

#include "proxy/ledger/postgres/connection.hpp"

namespace picket::ledger::postgres {

inline constexpr std::int64_t format_version = 1;

/// Sets a new connection up, and creates the schema if the database has none. Throws StoreError if
/// what is there is foreign, or from a newer picket.
void prepare_ledger(Connection& connection);

/// Begins a transaction that no other on this ledger overlaps.
void begin_exclusive(Connection& connection);

/// Of the table `ledger`, as columns.hpp has them.
inline constexpr std::string_view header_columns =
    "clock, last_token, last_operation, last_task, last_event, last_node, paused_until";

}  // namespace picket::ledger::postgres
