#pragma once

#include <algorithm>

#include "policy/state/ruling.hpp"

namespace picket {

/// The counters for a ledger that may have lost commits: past all that it can have given out,
/// and past `other`, which is what is still known of the lost part.
///
/// They move to the clock's microseconds. No ledger gives out a million values a second, so they
/// stay behind the clock, and the next jump passes them again, even from the same old backup.
inline Counters jump(Counters last, const Counters& other, Time now) {
  const std::int64_t floor = std::chrono::microseconds(now.time_since_epoch()).count();
  const auto lift = [floor]<class Id>(Id& id, Id seen) { id = std::max({id, seen, Id{floor}}); };
  lift(last.token, other.token);
  lift(last.operation, other.operation);
  lift(last.node, other.node);
  return last;
}

}  // namespace picket
