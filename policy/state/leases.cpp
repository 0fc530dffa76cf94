#include "policy/state/leases.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "policy/state/doubt.hpp"
#include "policy/state/pools.hpp"

namespace picket {
namespace {

EventKind event_kind(Lease how) {
  if (how == Lease::completed) {
    return EventKind::complete;
  }
  return how == Lease::expired ? EventKind::lease_expired : EventKind::release;
}

TaskState state_after(const Task& task, Lease how, const ReleaseTerms& terms) {
  if (how == Lease::completed) {
    return TaskState::completed;
  }
  const bool is_used_up =
      task.max_claims && task.claim_count - task.claims_forgiven >= *task.max_claims;
  return is_used_up || terms.fails ? TaskState::failed : TaskState::open;
}

/// Counts the claim that has just ended, if it is stuck, and says whether it is.
bool note_stuck(Task& task, const std::vector<OperationId>& doubts) {
  const Claim& claim = task.claim;
  Stuck& stuck = task.stuck;
  if (!claim.is_from_pool || doubts.empty() || claim.lease == Lease::completed) {
    if (!stuck.blocks()) {  // a claim by name leaves a blocked task so
      stuck = {};
    }
    return false;
  }
  ++stuck.claims;
  for (const OperationId doubt : doubts) {
    if (std::ranges::count(stuck.operations, doubt) == 0) {
      stuck.operations.push_back(doubt);
    }
  }
  return true;
}

/// It doubles with each setback after the first, to an hour.
Duration backoff_of(const Task& task) {
  constexpr std::int64_t most_doublings = 22;  // which take a millisecond past the hour
  constexpr Duration hour = std::chrono::hours(1);
  const std::int64_t factor = std::int64_t{1} << std::min(task.setbacks - 1, most_doublings);
  return task.backoff >= hour ? task.backoff : std::min(task.backoff * factor, hour);
}

void put_off(Task& task, const ReleaseTerms& terms, Time now) {
  const Claim& claim = task.claim;
  const bool is_setback =
      task.backoff > Duration{} &&
      (claim.lease == Lease::expired || (claim.lease == Lease::released && !task.error.empty()));
  task.setbacks += is_setback ? 1 : 0;
  if (terms.delay) {
    task.delayed_until = after(now, *terms.delay);
  } else if (is_setback) {
    task.delayed_until =
        std::max(task.delayed_until, after(std::min(now, claim.expires_at), backoff_of(task)));
  }
}

std::string why_blocked(const Stuck& stuck) {
  std::string text = fmt::format("{} claims in a row were in doubt about", stuck.claims);
  for (const OperationId id : stuck.operations) {
    text += ' ' + to_string(id);
  }
  return text;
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

Changes end_lease(Fence fence, Lease how, std::string_view detail, const Context& context,
                  const ReleaseTerms& terms) {
  Task& task = fence.as_task();
  task.claim.lease = how;
  task.error = detail;
  const bool is_stuck = note_stuck(task, in_doubt(fence));
  task.claims_forgiven += is_stuck || !terms.counts ? 1 : 0;
  task.state = state_after(task, how, terms);
  if (task.is_finished()) {
    task.stuck = {};
  }
  task.memory.reads_round += how == Lease::completed && task.memory.has_reads ? 1 : 0;
  put_off(task, terms, context.now);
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
    event.detail = terms.fails ? "its claim has given it up"
                               : fmt::format("all {} claims are used up",
                                             task.claim_count - task.claims_forgiven);
    changes.events.push_back(event);
  } else if (is_stuck && task.stuck.blocks()) {
    event.kind = EventKind::task_blocked;
    event.detail = why_blocked(task.stuck);
    changes.events.push_back(event);
  }
  changes.fences.push_back(std::move(fence));
  return changes;
}

}  // namespace picket
