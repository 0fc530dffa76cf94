#pragma once

#include <mutex>
#include <string>
#include <thread>

#include "proxy/ledger/postgres/whereabouts.hpp"
#include "proxy/ledger/store/cluster.hpp"
#include "proxy/net/file.hpp"

namespace picket::ledger::postgres {

/// Tells other nodes what has changed, and hears from them, by NOTIFY. That only makes waiters wake
/// sooner: one whose notification is lost is woken by the engine's poll.
///
/// It has a thread and a connection of its own, which it makes anew when that fails. A commit that
/// notified would hold a lock of the whole server until it was durable.
class Notifier {
 public:
  Notifier(std::string url, const Whereabouts& store, Cluster::Hear hear);

  void send(std::span<const Topic> topics);

 private:
  void converse(const std::stop_token& stop);
  /// Those of one statement, parted by commas.
  std::string take_payloads();

  std::string url_;
  const Whereabouts& store_;
  Cluster::Hear hear_;
  std::mutex mutex_;
  std::vector<Topic> unsent_;
  net::File bell_;  // is readable while there are any
  std::jthread thread_;
};

}  // namespace picket::ledger::postgres
