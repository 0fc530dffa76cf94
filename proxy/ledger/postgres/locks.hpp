// All locks are advisory ones, held until the transaction ends. In the order that they are taken:
//
//   the ledger's   shared by batches; exclusive for whatever must have no batch beside it
//   a turn's       shared; there are a few, and nodes take different ones, so that a reader can
//                  wait for the batches under way and hold back only one node at a time
//   rows'          as store/held_locks.hpp says; they have two numbers, which keeps them apart
//
// No batch waits for an upstream or a client, and a node that stalls inside one loses its
// connection.

#pragma once

#include "proxy/ledger/postgres/connection.hpp"
#include "proxy/ledger/store/cluster.hpp"

namespace picket::ledger::postgres {

/// Both begin a transaction whose commit is durable. No other on this ledger overlaps the first.
void begin_exclusive(Connection& connection, NodeId node = NodeId::none);
void begin_shared(Connection& connection, NodeId node, std::span<const Lock> locks);

void try_lock(Sql& sql, std::span<const Lock> locks, std::vector<Topic>& busy);

/// Until those that are under way have ended.
void wait_for_transactions(Sql& sql);

/// A node that stopped in the middle of a message is not idle, so no timeout ends its transaction.
void end_stalled_holders(Connection& connection);

}  // namespace picket::ledger::postgres
