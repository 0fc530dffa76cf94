#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policy/base/invariant.hpp"
#include "policy/base/time.hpp"
#include "policy/names.hpp"
#include "policy/state/operation.hpp"

namespace picket {

enum class TaskState : std::uint8_t { open, claimed, completed, failed, cancelled };

constexpr auto spellings(TaskState /*tag*/) {
  return std::to_array<std::string_view>({"open", "claimed", "completed", "failed", "cancelled"});
}

/// How tasks are indexed and counted: by state, but with the blocked ones apart from the open ones.
enum class TaskGroup : std::uint8_t { open, claimed, completed, failed, cancelled, blocked };

constexpr auto spellings(TaskGroup /*tag*/) {
  return std::to_array<std::string_view>(
      {"open", "claimed", "completed", "failed", "cancelled", "blocked"});
}

/// Whether a filter that asks for `wanted` takes a task of the group. A blocked task is open too.
constexpr bool takes_group(std::optional<TaskGroup> wanted, TaskGroup group) {
  return wanted.value_or(group) == group ||
         (wanted == TaskGroup::open && group == TaskGroup::blocked);
}

struct TaskCounts {
  std::array<std::int64_t, spellings(TaskGroup{}).size()> groups{};

  std::int64_t& operator[](TaskGroup group) { return groups.at(static_cast<std::size_t>(group)); }
  std::int64_t operator[](TaskGroup group) const {
    return groups.at(static_cast<std::size_t>(group));
  }
  std::int64_t in_state(TaskState state) const {
    return groups.at(static_cast<std::size_t>(state)) +
           (state == TaskState::open ? (*this)[TaskGroup::blocked] : 0);
  }
};

/// One pool's tasks.
struct PoolCounts {
  std::string pool;  // empty for none
  TaskCounts counts;
  Duration longest_ready{};  // that one has stood in its line
};

enum class Lease : std::uint8_t { none, live, expired, released, completed, revoked };

/// A write that a claim is in doubt about; see doubt.hpp.
struct Doubt {
  OperationId operation = OperationId::none;
  Digest request;           // the fingerprint of what the claim has asked; zero if it has none
  bool is_unknown = false;  // the write is that request, and has not been resolved since
  bool is_of_step = false;
  bool stands_for_more = false;  // than the claim has room for, so that nothing ends it

  bool operator==(const Doubt&) const = default;
};

/// A task's latest claim. Its token is the fence's.
struct Claim {
  std::string owner;
  std::string secret;  // the name of the secret under which it was made
  Duration ttl{};
  Time granted_at;
  Time expires_at;
  Lease lease = Lease::none;
  bool is_from_pool = false;
  std::vector<Doubt> doubts;
};

/// The claims from a pool that have ended in doubt, in a row.
struct Stuck {
  std::int64_t claims = 0;
  std::vector<OperationId> operations;  // that they were in doubt about

  bool blocks() const { return claims >= 3; }
};

struct Task {
  std::string pool;           // empty for none
  std::int64_t sequence = 0;  // its place in the order of creation
  TaskState state = TaskState::open;
  std::optional<std::int64_t> max_claims;
  std::int64_t claim_count = 0;
  std::int64_t claims_forgiven = 0;  // that do not use up max_claims
  Claim claim;
  std::string error;  // why the latest claim was released
  Time created_at;
  Time texts_until = never;         // when a finished task's texts are dropped
  std::int64_t priority = 0;        // a pool gives higher ones first
  Time delayed_until;               // before which it gives none
  std::optional<Time> waits_until;  // it is open, but out of its pool's line; see pools.hpp
  Duration backoff{};               // its delay after the first setback
  std::int64_t setbacks = 0;        // claims that expired or had an error, since it was reopened
  Stuck stuck;
  TaskMemory memory;

  bool is_finished() const { return state != TaskState::open && state != TaskState::claimed; }

  TaskGroup group() const {
    return state == TaskState::open && stuck.blocks() ? TaskGroup::blocked
                                                      : static_cast<TaskGroup>(state);
  }

  bool is_leased(Time now) const { return claim.lease == Lease::live && now < claim.expires_at; }
};

/// A name and the highest token known for it: a task, or else an outside fence.
struct Fence {
  FenceName name;
  Token token = Token::none;
  std::optional<Task> task;

  /// For a fence that is known to be a task.
  Task& as_task() { return known(task); }
  const Task& as_task() const { return known(task); }
};

/// What a claim with an idempotency key leaves behind for its retries.
struct Receipt {
  std::string pool;  // empty if the task was asked for by name
  FenceName task;
  Token token = Token::none;
};

/// What the ledger knows about a name. Holds can exist before the fence does.
struct FenceView {
  const FenceName& name;
  const Fence* fence = nullptr;
  std::span<const Hold> holds;

  const Task* task() const { return fence != nullptr && fence->task ? &*fence->task : nullptr; }
};

}  // namespace picket
