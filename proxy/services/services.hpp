#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>

#include "policy/shares.hpp"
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
  std::atomic<std::size_t> slots = 0;           // requests at all upstreams
  std::mutex probes_mutex;
  ProbesOut probes{32};  // that retries are waiting for
};

}  // namespace picket
