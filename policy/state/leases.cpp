#include "policy/state/leases.hpp"

#include <fmt/core.h>

#include "policy/state/pools.hpp"

namespace picket {
namespace {

EventKind event_kind(Lease how) {
  if (how == Lease::completed) {
    return EventKind::complete;
  }
  return how == Lease::expired ? EventKind::lease_expired : EventKind::release;
}

TaskState state_after(const Task& task, Lease how) {
  if (how == Lease::completed) {
    return TaskState::completed;
  }
  const bool is_used_up =
      task.max_claims && task.claim_count - task.claims_forgiven >= *task.max_claims;
  return is_used_up ? TaskState::failed : TaskState::open;
}

}  // namespace

Time due_at(const Fence& fence) {
  if (!fence.task) {
    return never;
  }
  const Task& task = *fence.task;
  if (task.texts_until != never) {  // in whole seconds, so that many tasks share a commit
    return std::chrono::ceil<std::chrono::seconds>(task.texts_until);
  }
  return task.state == TaskState::claimed ? task.claim.expires_at
                                          : task.waits_until.value_or(never);
}

bool has_lapsed(const Fence& fence, Time now) {
  return fence.task && fence.task->state == TaskState::claimed && !fence.task->is_leased(now);
}

Changes lapse(const Fence& fence, const Context& context) {
  return has_lapsed(fence, context.now) ? end_lease(fence, Lease::expired, "", context) : Changes{};
}

bool is_outdated(const FenceView& view, Time now) {
  return view.task() != nullptr &&
         (has_lapsed(*view.fence, now) ||
          view.task()->waits_until != waits_until(*view.fence, view.holds, now));
}

Changes bring_up_to_date(const FenceView& view, const Context& context) {
  if (!is_outdated(view, context.now)) {
    return {};
  }
  // The ledger sets `waits_until` in each task that it stores.
  return has_lapsed(*view.fence, context.now) ? lapse(*view.fence, context)
                                              : Changes{.fences = {*view.fence}};
}

Changes end_lease(Fence fence, Lease how, std::string_view detail, const Context& context) {
  Task& task = fence.as_task();
  task.claim.lease = how;
  task.error = detail;
  task.state = state_after(task, how);
  task.texts_until = task.is_finished() ? after(context.now, context.keep_finished) : never;

  Changes changes;
  Event event{.kind = event_kind(how),
              .fence = fence.name.text,
              .token = fence.token,
              .actor = task.claim.owner,
              .detail = std::string(detail)};
  changes.events.push_back(event);
  if (task.state == TaskState::failed) {
    event.kind = EventKind::task_failed;
    event.detail =
        fmt::format("all {} claims are used up", task.claim_count - task.claims_forgiven);
    changes.events.push_back(event);
  }
  changes.fences.push_back(std::move(fence));
  return changes;
}

}  // namespace picket
