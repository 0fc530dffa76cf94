#pragma once

#include "policy/state/ruling.hpp"

namespace picket::ledger {

/// Whether the database may lack commits that it has confirmed, as after a failover.
enum class Loss : std::uint8_t { none, unlikely, likely };

/// What the ledger says about itself.
struct Header {
  Time clock;         // when it was last written; from a beginning, the present
  Counters last;      // a Cluster has sequences instead
  Time paused_until;  // `never` leaves it to the next node, which knows the routes
  // These two are from a beginning only.
  Loss loss = Loss::none;
  bool has_moved = false;  // to another server, or the server's settings have changed

  /// Whether the next transaction must set things right, with no other beside it.
  bool wants_whole_ledger() const {
    return loss != Loss::none || has_moved || paused_until == never;
  }
};

}  // namespace picket::ledger
