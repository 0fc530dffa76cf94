#pragma once

#include "proxy/ledger/postgres/connection.hpp"
#include "proxy/ledger/store/store.hpp"

namespace picket::ledger::postgres {

inline constexpr std::int64_t format_version = 2;

/// Sets a new connection up, and creates or upgrades the schema if need be. Throws StoreError if
/// what is there is foreign, or from a newer picket.
void prepare_ledger(Connection& connection, const Log& log);

/// Tells this ledger from any other, and from a dump of it that has been loaded.
std::int64_t table_id_of(Connection& connection);

/// Begins a transaction that no other on this ledger overlaps, and whose commit is durable.
void begin_exclusive(Connection& connection);

/// Of the table `ledger`, as columns.hpp has them.
inline constexpr std::string_view header_columns =
    "clock, last_token, last_operation, last_task, last_event, last_node, paused_until";

}  // namespace picket::ledger::postgres
