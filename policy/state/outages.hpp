#pragma once

#include <map>
#include <string>
#include <vector>

#include "policy/base/period.hpp"
#include "policy/state/operation.hpp"

namespace picket {

/// Unknown writes to one route of one origin, with no long lull between them.
struct Outage {
  std::string origin;
  std::string route;
  Period period;  // in which their open attempts were sent, so a verdict on it takes in just these
  std::int64_t writes = 0;
  std::int64_t blocked_tasks = 0;
  std::map<unsigned, std::int64_t> statuses;  // of the latest attempts, with 0 for no answer
};

/// Sorts unknown writes, which may come in any order, into outages.
class Outages {
 public:
  static constexpr Duration longest_lull = std::chrono::minutes(5);
  static constexpr std::size_t most = 100;

  /// A write that would start one outage too many is left out.
  void add(const Operation& unknown, bool blocks_task);

  /// The earliest first.
  std::vector<Outage> sorted() &&;

 private:
  std::vector<Outage> outages_;
};

}  // namespace picket
