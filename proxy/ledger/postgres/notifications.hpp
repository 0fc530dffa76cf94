#pragma once

#include <atomic>
#include <string>
#include <thread>

#include "proxy/ledger/store/store.hpp"

// Nodes tell each other what has changed by NOTIFY. It only makes waiters wake sooner: one whose
// notification is lost is woken by the engine's poll.
namespace picket::ledger::postgres {

/// Sends the topics with the transaction's commit.
void send_notifications(Sql& sql, std::span<const Topic> topics);

/// Where the store's own connection is.
struct Whereabouts {
  std::atomic<std::size_t> skipped_hosts = 0;
  std::atomic<int> backend =
      0;  // the server process, whose notifications this node has no need to hear
};

/// Listens on a thread and a connection of its own, which it makes anew when that fails.
class Listener {
 public:
  Listener(std::string url, const Whereabouts& store, Cluster::Hear hear);

 private:
  void listen(const std::stop_token& stop) const;

  std::string url_;
  const Whereabouts& store_;
  Cluster::Hear hear_;
  std::jthread thread_;
};

}  // namespace picket::ledger::postgres
