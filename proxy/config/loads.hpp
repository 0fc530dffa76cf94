#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>

#include "proxy/net/loop.hpp"

// What is under way on a route and at its upstream. Each count is found by a name, so that a reload
// keeps it, and lasts only while settings or requests refer to it. Safe on any thread.
namespace picket::config {

struct RouteLoad {
  std::atomic<std::size_t> requests = 0;
  /// When a request first found no slot, since the route last had an answer.
  std::atomic<net::Instant> short_since = net::Instant::max();
};

struct UpstreamLoad {
  std::atomic<std::size_t> requests = 0;
  std::atomic<std::size_t> recordings = 0;  // of those requests; each has a second descriptor
  std::atomic<std::size_t> waiters = 0;     // for a slot
};

struct Loads {
  static Loads named(const std::string& route, const std::string& upstream);

  std::shared_ptr<RouteLoad> route;
  std::shared_ptr<UpstreamLoad> upstream;
  bool has_rivals = false;  // whether the node has other upstreams
};

}  // namespace picket::config
