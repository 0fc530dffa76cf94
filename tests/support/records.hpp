// Rows of the ledger, for tests of the rules that read them.
#pragma once

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>

#include "policy/state/fence.hpp"
#include "policy/state/operation.hpp"
#include "tests/support/writes.hpp"

namespace picket::test {

inline constexpr NodeId this_node{1};

inline Fence outside_fence(const std::string& name, std::int64_t token) {
  return {.name = {name}, .token = Token{token}};
}

/// A task whose latest claim has `token`.
inline Fence task_fence(const std::string& name, std::int64_t token, Lease lease = Lease::live,
                        Time expires_at = start_time + std::chrono::seconds(30)) {
  Task task;
  task.state = lease == Lease::live ? TaskState::claimed : TaskState::open;
  task.claim.owner = "worker";
  task.claim.expires_at = expires_at;
  task.claim.lease = lease;
  return {.name = {name}, .token = Token{token}, .task = task};
}

inline Hold hold_on(const std::string& fence, std::int64_t token, Time until = never) {
  return {.fence = {fence}, .until = until, .operation = OperationId{99}, .token = Token{token}};
}

/// Operation 7: `write` on a default route, with an attempt in each of `states`. Those that have
/// ended did so at `start_time`, and one that completed has left a 201 to replay.
inline Operation operation_of(const Write& write, std::initializer_list<State> states) {
  const Route route;
  const Application application(write, route);
  Operation operation;
  operation.id = OperationId{7};
  operation.key = application.intent.key;
  operation.key_hash = application.intent.key_hash;
  operation.identity.fingerprint = application.intent.identity.fingerprint;
  operation.identity.credential = application.intent.identity.credential;
  operation.version = Version::latest;
  operation.keep_response = route.keep_response;
  operation.keep_key = route.keep_key;
  for (const State state : states) {
    Attempt& attempt = operation.attempts.emplace_back();
    attempt.id = {static_cast<std::uint32_t>(operation.attempts.size()), this_node, start_time};
    attempt.token = Token{write.token};
    attempt.settle = route.settle;
    attempt.state = state;
    attempt.is_reported = state != State::in_flight;
    attempt.ended_at = attempt.is_reported ? start_time : Time{};
    if (!write.fence.empty()) {
      attempt.fences.push_back({write.fence});
    }
    if (state == State::completed) {
      operation.completed_at = start_time;
      operation.status = attempt.status = 201;
      operation.has_response = true;
    }
  }
  return operation;
}

}  // namespace picket::test
