#pragma once

#include <mutex>

#include "policy/state/liveness.hpp"
#include "proxy/ledger/engine/transaction.hpp"

namespace picket::ledger {

/// One node's part in a shared ledger's table of nodes.
class Heartbeats {
 public:
  /// Writes a heartbeat if one is due, and then closes what dead nodes have left open. That takes
  /// the whole ledger, so it returns false if the next transaction must have it.
  bool beat(Transaction& transaction, Cluster& cluster, Duration uptime);

  /// The transaction is durable.
  void confirm();

  /// Safe on any thread.
  Heartbeat latest() const;

 private:
  std::optional<Heartbeat> pending_;
  bool suspects_ = false;
  mutable std::mutex mutex_;
  Heartbeat latest_;
};

}  // namespace picket::ledger
