#pragma once

#include "policy/state/operation.hpp"
#include "proxy/ledger/postgres/connection.hpp"

namespace picket::ledger::postgres {

inline constexpr std::int64_t format_version = 1;

/// Sets a new connection up, and creates the schema if the database has none. Throws StoreError if
/// what is there is foreign, or from a newer picket.
void prepare_ledger(Connection& connection);

/// Begins a transaction that no other on this ledger overlaps.
void begin_exclusive(Connection& connection);

/// The value of operations.key_hash.
inline Value key_hash_of(const Operation& operation) {
  return operation.key ? Value(Blob{operation.key_hash.view()}) : Value();
}

}  // namespace picket::ledger::postgres
