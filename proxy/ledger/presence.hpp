#pragma once

#include <mutex>
#include <optional>

#include "policy/state/liveness.hpp"
#include "proxy/ledger/transaction.hpp"

namespace picket::ledger {

/// One node's part in a shared ledger's table of nodes.
class Presence {
 public:
  /// Writes a heartbeat if one is due, and then closes what dead nodes have left open.
  void beat(Transaction& transaction, Duration uptime);
  /// The transaction is durable.
  void confirm();

  /// Safe on any thread.
  Pulse pulse() const;

 private:
  std::optional<Pulse> pending_;
  mutable std::mutex mutex_;
  Pulse pulse_;
};

}  // namespace picket::ledger
