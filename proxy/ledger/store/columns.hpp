#pragma once

#include <array>
#include <string>

#include "policy/state/labels.hpp"
#include "policy/state/ruling.hpp"
#include "proxy/ledger/store/codec.hpp"
#include "proxy/ledger/store/store.hpp"

// The columns of the rows that all stores share. A row's `record` holds all of it; the other
// columns repeat what an index needs, as policy/ computes it. The values point into the arguments.
namespace picket::ledger {

/// id, state, due_at, probe_at, record, the key's brief hash, key, fence, the key's whole hash.
/// Only the first five ever change.
std::array<Value, 9> columns(const Operation& operation, const std::string& record);

/// name, record, pool, state (its group), sequence, due_at. If it is in its pool's line, its rank,
/// and `now` as ready_at.
std::array<Value, 8> columns(const Fence& fence, const std::string& record, Time now);

/// pool, node, and a column for each group
std::array<Value, 8> columns(const std::string& pool, NodeId node, const TaskCounts& counts);

/// id, kind, fence, record
std::array<Value, 4> columns(const Event& event, const std::string& record);

/// fence, held_until, operation, token
std::array<Value, 4> columns(const Hold& hold);

/// subject (its group), name, rank, operation
std::array<Value, 4> columns(const Label& label);
Hold read_hold(const Row& row);
Label read_label(const Row& row);

/// clock, last_token, last_operation, last_task, last_event, last_node, paused_until
std::array<Value, 7> columns(const Header& header);
Header read_header(const Row& row);

}  // namespace picket::ledger
