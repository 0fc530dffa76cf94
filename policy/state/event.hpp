#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "policy/base/time.hpp"
#include "policy/names.hpp"

namespace picket {

enum class EventKind : std::uint8_t {
  claim,
  takeover,
  release,
  complete,
  lease_expired,
  task_failed,
  reopen,
  raise,
  reset,
  refusal,
  unknown,
  late_answer,
  resolution,
  possible_duplicate,
  restore,
  cancel,
  task_blocked,
  forget,
  reworded,
};

constexpr auto spellings(EventKind /*tag*/) {
  return std::to_array<std::string_view>(
      {"claim", "takeover", "release", "complete", "lease_expired", "task_failed", "reopen",
       "raise", "reset", "refusal", "unknown", "late_answer", "resolution", "possible_duplicate",
       "restore", "cancel", "task_blocked", "forget", "reworded"});
}

/// Whether clients can cause such events as fast as they can send. These are rationed, and never
/// make anyone wait for the disk.
constexpr bool is_notice(EventKind kind) {
  return kind == EventKind::raise || kind == EventKind::refusal ||
         kind == EventKind::possible_duplicate;
}

/// A line of the audit trail.
struct Event {
  EventKind kind{};
  std::string fence;
  Token token = Token::none;
  OperationId operation = OperationId::none;
  std::string actor;  // an owner, or a secret's name
  std::string detail;
  std::int64_t omitted = 0;  // how many notices were left out just before this one
  std::int64_t id = 0;       // these two are set by the ledger
  Time at;
};

}  // namespace picket
