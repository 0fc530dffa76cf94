#pragma once

#include <atomic>
#include <cstdint>

namespace picket::ledger::postgres {

/// Where the store's own connection is, for the threads that have others.
struct Whereabouts {
  std::atomic<std::size_t> skipped_hosts = 0;
  std::atomic<std::int64_t> timeline = 0;
  std::atomic<int> backend = 0;  // the server's process, which is new with each connection
};

}  // namespace picket::ledger::postgres
