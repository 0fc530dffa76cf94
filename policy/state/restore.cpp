#include "policy/state/restore.hpp"

#include <algorithm>

#include "policy/state/leases.hpp"
#include "policy/state/outcome.hpp"
#include "policy/state/probing.hpp"

namespace picket {

Counters jump(Counters last, const Counters& other, Time now) {
  const std::int64_t floor = std::chrono::microseconds(now.time_since_epoch()).count();
  const auto lift = [floor]<class Id>(Id& id, Id seen) { id = std::max({id, seen, Id{floor}}); };
  lift(last.token, other.token);
  lift(last.operation, other.operation);
  lift(last.task, other.task);
  lift(last.event, other.event);
  lift(last.node, other.node);
  return last;
}

Changes start_over(const std::string& why) {
  return {.events = {{.kind = EventKind::restore, .detail = why}}, .pauses = true};
}

Changes start_over(const Fence& claimed, const std::string& why, const Context& context) {
  return has_lapsed(claimed, context.now) ? lapse(claimed, context)
                                          : end_lease(claimed, Lease::revoked, why, context);
}

Changes start_over(const Operation& open, Time now) {
  // Its node may live, and yet have made a report that is lost.
  Changes changes = abandon_attempts(
      open, [](NodeId) { return true; }, now, "the ledger may have lost how it ended");
  Operation abandoned = changes.operations.empty() ? open : changes.operations.back();
  spoil_probe(abandoned, std::string(may_lack_later_write), changes);
  if (!abandoned.probe && !std::exchange(abandoned.predates_loss, true)) {
    changes.operations = {std::move(abandoned)};
  }
  return changes;
}

}  // namespace picket
