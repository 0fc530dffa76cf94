#include "policy/state/outages.hpp"

#include <algorithm>

namespace picket {
namespace {

Outage outage_of(const Operation& unknown, bool blocks_task) {
  Outage outage{.origin = unknown.origin,
                .route = unknown.route,
                .period = {.since = never, .until = Time::min()},
                .writes = 1,
                .blocked_tasks = blocks_task ? 1 : 0};
  unsigned status = 0;
  for (const Attempt& attempt : unknown.attempts) {
    if (attempt.is_open()) {
      outage.period = {std::min(outage.period.since, attempt.id.started_at),
                       std::max(outage.period.until, attempt.id.started_at + Duration{1})};
      status = attempt.status;
    }
  }
  outage.statuses[status] = 1;
  return outage;
}

bool are_one_outage(const Outage& a, const Outage& b) {
  return a.period.since < b.period.until + Outages::longest_lull &&
         b.period.since < a.period.until + Outages::longest_lull && a.route == b.route &&
         a.origin == b.origin;
}

void absorb_outage(Outage& whole, const Outage& part) {
  whole.period = {std::min(whole.period.since, part.period.since),
                  std::max(whole.period.until, part.period.until)};
  whole.writes += part.writes;
  whole.blocked_tasks += part.blocked_tasks;
  for (const auto& [status, count] : part.statuses) {
    whole.statuses[status] += count;
  }
}

}  // namespace

// One write can join several outages, if it falls into the lull between them.
void Outages::add(const Operation& unknown, bool blocks_task) {
  Outage joined = outage_of(unknown, blocks_task);
  for (auto other = outages_.begin(); other != outages_.end();) {
    if (are_one_outage(joined, *other)) {
      absorb_outage(joined, *other);
      other = outages_.erase(other);
    } else {
      ++other;
    }
  }
  if (outages_.size() < most) {
    outages_.push_back(std::move(joined));
  }
}

std::vector<Outage> Outages::sorted() && {
  std::ranges::stable_sort(outages_, {}, [](const Outage& outage) { return outage.period.since; });
  return std::move(outages_);
}

}  // namespace picket
