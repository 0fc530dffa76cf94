#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "policy/base/invariant.hpp"
#include "policy/base/time.hpp"
#include "policy/names.hpp"
#include "policy/state/operation.hpp"

namespace picket {

enum class TaskState : std::uint8_t { open, claimed, completed, failed };

constexpr auto spellings(TaskState /*tag*/) {
  return std::to_array<std::string_view>({"open", "claimed", "completed", "failed"});
}

/// A number for each state, in their order.
using TaskCounts = std::array<std::int64_t, spellings(TaskState{}).size()>;

enum class Lease : std::uint8_t { none, live, expired, released, completed, revoked };

/// A task's latest claim. Its token is the fence's.
struct Claim {
  std::string owner;
  std::string secret;  // the name of the secret under which it was made
  Duration ttl{};
  Time granted_at;
  Time expires_at;
  Lease lease = Lease::none;
};

struct Task {
  std::string pool;           // empty for none
  std::int64_t sequence = 0;  // its place in the order of creation
  TaskState state = TaskState::open;
  std::optional<std::int64_t> max_claims;
  std::int64_t claim_count = 0;
  std::int64_t claims_forgiven = 0;  // made before it was last reopened
  Claim claim;
  std::string error;  // why the latest claim was released
  Time created_at;
  Time texts_until = never;         // when a finished task's payload and result are dropped
  std::int64_t priority = 0;        // a pool gives higher ones first
  Time delayed_until;               // before which it gives none
  std::optional<Time> waits_until;  // it is open, but out of its pool's line; see pools.hpp

  bool is_finished() const { return state == TaskState::completed || state == TaskState::failed; }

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
