// What is done to tasks from outside their claims: adding, reopening, cancelling and awaiting them.

#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "policy/state/claims.hpp"

namespace picket {

struct NewTask {
  const Caller& caller;
  FenceName name;
  std::string pool;
  std::optional<std::int64_t> max_claims;
  std::optional<std::string> payload;  // JSON
  std::int64_t priority = 0;
  Duration delay{};
  Duration backoff{};
  std::optional<Holder> parent;  // the claim that must be live
};

using Views = std::function<FenceView(const FenceName&)>;

/// Adds all that are new, or none, and decides how many those are. A task that exists stays as it
/// is. `sequences` has a rising value for each request.
Ruling<std::size_t> add_tasks(std::span<const NewTask> requests, const Views& views,
                              std::span<const std::int64_t> sequences, const Context& context);

/// An operator's word on one task.
struct TaskOrder {
  const Caller& caller;
  FenceName task;
  std::string note;
  bool forgets_steps = false;  // of one that is reopened
};

Ruling<Done> reopen_task(const TaskOrder& order, const FenceView& view, const Context& context,
                         Lookup& lookup);

/// Decides false, and changes nothing, unless it is a task that is open or claimed.
Ruling<bool> cancel_task(const TaskOrder& order, const FenceView& view, const Context& context);

/// Decides once the task is finished or blocked. If patience runs out, the code is `task_held`.
Ruling<Done> await_task(const FenceView& view);

}  // namespace picket
