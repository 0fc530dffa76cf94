#pragma once

#include <array>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace picket::simulation {

/// A fault that is put into picket on purpose, to show that the checks can fail.
enum class Plant : std::uint8_t {
  none,
  no_drain,
  no_token_check,
  no_recheck,  // a request that has waited keeps the verdict on its token
  no_sync,
  no_second_report,  // a node forgets an attempt's end if the ledger fails to take it
  // These are for agents.
  no_steps,
  no_doubt_check,  // a claim may complete its task while it is in doubt
  no_doubt_on_refusal,
  no_hearing,  // it counts for nothing that a claim says it has heard of a write
  no_block,
  no_unblock,
  // These are for a shared ledger.
  no_heartbeat_check,  // a node sends however long it has been out of touch
  shared_raise,
  shared_report,
  no_key_lock,
  no_horizon,
  early_tokens,   // they are drawn before the locks
  cached_tokens,  // each node draws several, and keeps them
};

constexpr auto spellings(Plant /*tag*/) {
  return std::to_array<std::string_view>(
      {"none", "no_drain", "no_token_check", "no_recheck", "no_sync", "no_second_report",
       "no_steps", "no_doubt_check", "no_doubt_on_refusal", "no_hearing", "no_block", "no_unblock",
       "no_heartbeat_check", "shared_raise", "shared_report", "no_key_lock", "no_horizon",
       "early_tokens", "cached_tokens"});
}

constexpr bool needs_cluster(Plant plant) { return plant >= Plant::no_heartbeat_check; }
constexpr bool needs_agents(Plant plant) {
  return plant >= Plant::no_steps && !needs_cluster(plant);
}

/// A state that runs must reach now and then, or they prove too little.
enum class Rare : std::uint8_t {
  drain,
  twin,
  replay,
  resend,
  settle,
  overdue_write,
  takeover,
  lingering_answer,
  late_answer,
  node_death,
  send_withheld,
  resolution,
  abandonment,
  cancelled_claim,
  blocked_task,
  lost_commit,
  unconfirmed_commit,
  cut_commit,
  overlap,
  lock_wait,
  busy_lock,
  deferred_command,
  stalled_transaction,
  horizon_wait,
  recorded_read,
  reworded_replay,
  maybe_done,
  doubtful_completion,
};

constexpr auto spellings(Rare /*tag*/) {
  return std::to_array<std::string_view>({"drain",
                                          "twin",
                                          "replay",
                                          "resend",
                                          "settle",
                                          "overdue_write",
                                          "takeover",
                                          "lingering_answer",
                                          "late_answer",
                                          "node_death",
                                          "send_withheld",
                                          "resolution",
                                          "abandonment",
                                          "cancelled_claim",
                                          "blocked_task",
                                          "lost_commit",
                                          "unconfirmed_commit",
                                          "cut_commit",
                                          "overlap",
                                          "lock_wait",
                                          "busy_lock",
                                          "deferred_command",
                                          "stalled_transaction",
                                          "horizon_wait",
                                          "recorded_read",
                                          "reworded_replay",
                                          "maybe_done",
                                          "doubtful_completion"});
}

struct Outcome {
  std::map<std::string, std::string> breaches;  // by check, the first of each
  std::array<bool, spellings(Rare{}).size()> has_reached{};
};

/// The seed that this thread works for.
inline thread_local std::uint64_t current_seed = 0;

/// Runs one seed. `folder` is this thread's own. `trace` may be null.
Outcome run(std::uint64_t seed, Plant plant, const std::filesystem::path& folder, std::FILE* trace);

}  // namespace picket::simulation
