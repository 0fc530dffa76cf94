#pragma once

#include <array>

#include "proxy/ledger/postgres/connection.hpp"
#include "proxy/ledger/store/store.hpp"

namespace picket::ledger::postgres {

inline constexpr std::int64_t format_version = 2;

/// Sets a new connection up, and creates or upgrades the schema if need be. Throws StoreError if
/// what is there is foreign, or from a newer picket.
void prepare_ledger(Connection& connection, const Log& log);

/// Tells this ledger from any other, and from a dump of it that has been loaded.
std::int64_t table_id_of(Connection& connection);

/// The server's, which each promotion changes.
std::int64_t timeline_of(Sql& sql);

/// All that a connection needs which only reads.
void set_up_session(Connection& connection);

/// The first are in the order of Counter.
inline constexpr std::array sequences{"tokens", "operation_ids", "task_ids", "event_ids",
                                      "node_ids"};

/// Both make the next value of each counter higher than the one given.
void create_sequences(Sql& sql, const Counters& last);
void lift_sequences(Sql& sql, const Counters& floor);

}  // namespace picket::ledger::postgres
