#pragma once

#include "policy/state/ruling.hpp"

// How long things are kept. Admission asks these rules itself, so an answer never depends on how
// far the sweep has come.

namespace picket {

/// From when the operation may be forgotten.
Time expires_at(const Operation& operation);

/// Whether the operation still stands in the way of another sending under its key.
bool holds_key(const Operation& operation, Time now);

/// Whether its response can still be replayed.
bool keeps_response(const Operation& operation, Time now);

/// When the sweep next has something to remove: the response, or all of it.
Time due_at(const Operation& operation);

/// Removes what has had its time: a response, a whole operation, or a task's payload and result.
Changes expire(Operation operation, Time now);
Changes expire(Fence task, Time now);

}  // namespace picket
