#include "policy/state/tasks.hpp"

#include <fmt/core.h>

#include <set>

#include "policy/base/text.hpp"
#include "policy/state/steps.hpp"

namespace picket {
namespace {

Event event_of(EventKind kind, const TaskOrder& order, const Fence& task) {
  return {.kind = kind,
          .fence = task.name.text,
          .token = task.token,
          .actor = order.caller.name,
          .detail = order.note};
}

}  // namespace

Ruling<std::size_t> add_tasks(std::span<const NewTask> requests, const Views& views,
                              std::span<const std::int64_t> sequences, const Context& context) {
  Changes changes;
  std::set<std::string_view> added;
  for (const NewTask& request : requests) {
    if (const std::optional<Holder>& parent = request.parent) {
      if (auto refusal = check_holder(*parent, views(parent->task), context.now)) {
        return {*refusal, note_refusal(*parent, *refusal, "add " + quote(request.name.text))};
      }
    }
    const FenceView view = views(request.name);
    if (auto refusal = check_may_be_task(request.caller, view)) {
      return {*refusal};
    }
    if (view.fence != nullptr || !added.insert(request.name.text).second) {
      continue;
    }
    changes.fences.push_back(
        {.name = request.name,
         .task = Task{.pool = request.pool,
                      .sequence = sequences[added.size() - 1],
                      .max_claims = request.max_claims,
                      .created_at = context.now,
                      .priority = request.priority,
                      .delayed_until =
                          request.delay > Duration{} ? after(context.now, request.delay) : Time{},
                      .backoff = request.backoff}});
    if (request.payload) {
      changes.texts.push_back({request.name, TextChange::Kind::payload, *request.payload});
    }
  }
  return {added.size(), std::move(changes)};
}

Ruling<Done> reopen_task(const TaskOrder& order, const FenceView& view, const Context& /*context*/,
                         Lookup& lookup) {
  if (auto refusal = check_may_be_task(order.caller, view)) {
    return {*refusal};
  }
  if (view.fence == nullptr) {
    return {Refusal(Code::not_found, fmt::format("there is no task {}", quote(view.name.text)))};
  }
  Fence fence = *view.fence;
  Task& task = fence.as_task();
  // Also one that has ended: a late repeat of its `complete` must not be told that it stands.
  if (task.claim.lease != Lease::none) {
    task.claim.lease = Lease::revoked;
  }
  task.state = TaskState::open;
  task.claims_forgiven = task.claim_count;
  task.texts_until = never;
  task.delayed_until = {};
  task.setbacks = 0;
  task.stuck = {};
  Changes changes{.fences = {fence}, .events = {event_of(EventKind::reopen, order, fence)}};
  if (view.task()->state == TaskState::completed) {
    changes.texts.push_back({view.name, TextChange::Kind::no_result});
  }
  if (order.forgets_steps) {
    forget_steps(changes.fences.back(), view.holds, lookup, changes);
  }
  return {Done{}, std::move(changes)};
}

Ruling<bool> cancel_task(const TaskOrder& order, const FenceView& view, const Context& context) {
  if (auto refusal = order.caller.check(view.name)) {
    return {*refusal};
  }
  if (view.task() == nullptr || view.task()->is_finished()) {
    return {false};
  }
  Fence fence = *view.fence;
  Task& task = fence.as_task();
  if (task.claim.lease == Lease::live) {
    task.claim.lease = Lease::revoked;
  }
  task.state = TaskState::cancelled;
  task.texts_until = after(context.now, context.keep_finished);
  task.stuck = {};
  return {true, {.fences = {fence}, .events = {event_of(EventKind::cancel, order, fence)}}};
}

Ruling<Done> await_task(const FenceView& view) {
  const Task* const task = view.task();
  if (task == nullptr || task->is_finished() || task->group() == TaskGroup::blocked) {
    return {Done{}};
  }
  return {Wait{.topic = topic_of(view.name),
               .otherwise = {Code::task_held, "the task has not finished"},
               .line = line_of(topic_of(view.name), "finished")}};
}

}  // namespace picket
