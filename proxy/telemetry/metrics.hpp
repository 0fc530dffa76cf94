#pragma once

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "policy/state/fence.hpp"
#include "proxy/telemetry/histogram.hpp"
#include "proxy/telemetry/request_log.hpp"

namespace picket::telemetry {

/// Clients name pools, so all beyond these share one label.
inline constexpr std::size_t most_pools_named = 100;

/// What is read at the moment of a scrape.
struct Gauges {
  std::size_t waiters = 0;
  std::size_t attempts = 0;
  std::uint64_t spool_bytes = 0;
  std::uint64_t dropped_log_lines = 0;
  bool is_ledger_up = false;
  Duration pause_left{};
  Histogram commit_times;
  std::optional<std::int64_t> unknown_operations;
  std::vector<PoolCounts> pools;
  std::optional<TaskCounts> other_tasks;
};

/// Counts what becomes of requests. Labels come from the configuration and from picket's own words,
/// never from a request, so the number of series is bounded. Safe on any thread.
class Metrics {
 public:
  /// Starts a route's series at zero, so that its first request shows as an increase.
  void declare(std::string_view route);
  void count(const RequestLog& log);
  void count_takeover() { ++takeovers_; }
  /// In Prometheus's text format.
  std::string expose(const Gauges& gauges) const;

 private:
  using Counts = std::map<std::string_view, std::uint64_t>;  // by a word that is never freed

  struct RouteCounts {
    std::array<std::uint64_t, spellings(Outcome{}).size()> outcomes{};
    std::array<std::uint64_t, spellings(State{}).size()> attempts{};
    Counts errors;
    Counts observed;
    Histogram added;
    Histogram upstream;
  };

  RouteCounts& counts_of(std::string_view route);

  std::atomic<std::uint64_t> takeovers_ = 0;
  mutable std::mutex mutex_;
  std::map<std::string, RouteCounts, std::less<>> routes_;
};

}  // namespace picket::telemetry
