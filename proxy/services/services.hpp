#pragma once

#include <atomic>
#include <cstddef>

#include "proxy/config/settings.hpp"
#include "proxy/http/spool.hpp"
#include "proxy/ledger/ledger.hpp"
#include "proxy/telemetry/access_log.hpp"
#include "proxy/telemetry/metrics.hpp"

namespace picket {

/// What all of a node's requests share. Each part is safe on any thread.
struct Services {
  config::LiveSettings& settings;
  ledger::Ledger& ledger;
  http::SpoolSpace& spool_space;
  telemetry::AccessLog& access_log;
  telemetry::Metrics& metrics;
  std::atomic<std::size_t> attempts = 0;        // under way, with a client or lingering
  std::atomic<std::size_t> passing_writes = 0;  // no operations, whose answers have not begun
  std::atomic<std::size_t> probes = 0;          // that retries are waiting for
  std::atomic<std::uint64_t> loaded_answer_bytes = 0;  // on their way into the ledger
};

}  // namespace picket
