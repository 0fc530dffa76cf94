// The upstream, and the checks. They go by what the upstream did and by what the ledger answered,
// never by the ledger's rows.
#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "policy/state/operation.hpp"
#include "tests/simulation/world.hpp"

namespace picket::simulation {

/// One attempt, from its admission on.
struct Flight {
  Call call;
  Ticket ticket;
  Respond respond;
  std::string key;  // that the upstream gets
  /// On the fastest clock, the earliest that the ledger can take it for unknown.
  Duration doubted_at = forever;
  bool has_timed_out = false;
  bool is_over = false;  // for its node
};

class Oracle {
 public:
  explicit Oracle(World& world) : world_(world) {}

  // What the upstream sees.

  void depart(const Call& write) { ++writes_[write.name].on_the_wire; }
  void vanish(const Call& write) { --writes_[write.name].on_the_wire; }

  /// Returns the state that the upstream's answer stands for.
  State land(const Flight& flight) {
    const Call& call = flight.call;
    vanish(call);
    if (keys_.contains(flight.key) && world_.route.on_unknown == OnUnknown::resend) {
      world_.note("upstream knows {} already", call.name);
      world_.reach(Rare::resend);
      return State::completed;
    }
    if (world_.mishap()) {
      world_.note("upstream turns {} down", call.name);
      return world_.pick({State::not_applied, State::not_applied, State::unknown});
    }
    apply(flight);
    return world_.mishap() ? State::unknown : State::completed;
  }

  /// A read is not drained, so its token may be old. But no lower one may write after it.
  Updates read(const Call& call) {
    Object& object = objects_[call.fence];
    object.highest_seen = std::max(object.highest_seen, call.token);
    return object.updates;
  }

  bool is_quiet() const {
    return std::ranges::all_of(writes_,
                               [](const auto& write) { return write.second.on_the_wire == 0; });
  }
  bool is_applied(const std::string& name) { return writes_[name].is_applied; }
  bool may_yet_land(const std::string& name) { return writes_[name].on_the_wire > 0; }

  // What the ledger decides, in the order of its commits, and what it answers.

  void claim_arrives(const Call& claim) { floors_.try_emplace(claim.name, highest_answered_); }
  void claim_answered(std::int64_t token) {
    highest_answered_ = std::max(highest_answered_, token);
  }

  /// Of overlapping claims on different tasks, either may get the higher token.
  void granted(const Call& claim, const std::string& task, std::int64_t token, Time now,
               Time expires_at) {
    const auto [entry, is_new] = leases_.try_emplace(token, Tenure{claim.name, expires_at});
    const Tenure& lease = entry->second;
    Object& object = objects_[task];
    if (object.is_cancelled) {
      world_.breach("cancelled_claimed", fmt::format("{} got {}", claim.name, task));
    }
    if (is_new && claim.fence.empty()) {
      check_pools_choice(task, now);
    }
    object.is_untouched = false;
    object.claims_since_verdict += is_new ? 1 : 0;
    if (lease.claim != claim.name || token < object.highest_passed ||
        token <= floors_.at(claim.name)) {
      world_.breach("issued_token_fell", fmt::format("{} got {} for {}", claim.name, token, task));
    }
    object.highest_passed = std::max(object.highest_passed, token);
  }

  /// Before the commit, as one that fails can have landed.
  void may_have_renewed(std::int64_t token, Time now) {
    Time& ends_by = leases_.at(token).ends_by;
    ends_by = now < ends_by ? std::max(ends_by, now + world_.ttl) : ends_by;
  }

  /// Each release has an error.
  void ended(const Call& call, Time now) {
    if (std::exchange(leases_.at(call.token).ends_by, Time::min()) != Time::min()) {
      Object& object = objects_[call.fence];
      object.backs_off_until = now + world_.backoff * (1 << std::min(object.releases++, 10));
    }
    if (call.kind == Call::Kind::complete &&
        finishers_.try_emplace(call.fence, call.token).first->second != call.token) {
      world_.breach("task_finished_twice", call.fence);
    }
    if (call.kind == Call::Kind::complete && world_.has_agents) {
      check_effects(call.fence);
    }
  }

  void resolved(const std::string& task) { objects_[task].claims_since_verdict = 0; }

  /// It takes three stuck claims after a verdict, of which the first may have begun before it.
  void seen_blocked(const std::string& task) {
    if (objects_[task].claims_since_verdict < 2) {
      world_.breach("blocked_after_verdict", task);
    }
  }

  void cancelled(const std::string& task, Time now) {
    Object& object = objects_[task];
    object.is_cancelled = true;
    object.is_untouched = false;
    if (const auto lease = leases_.find(object.highest_passed);
        lease != leases_.end() && std::exchange(lease->second.ends_by, Time::min()) > now) {
      world_.reach(Rare::cancelled_claim);
    }
  }

  void reopened(const std::string& task) {
    Object& object = objects_[task];
    object.is_cancelled = false;
    object.backs_off_until = {};
    object.releases = 0;
  }

  void passed(const Call& call, Time now) {
    Object& object = objects_[call.fence];
    if (call.token < object.highest_passed ||
        (call.fence != outside_fence && now >= leases_.at(call.token).ends_by)) {
      world_.breach("stale_admitted", fmt::format("token {} passed {}", call.token, call.fence));
    }
    object.highest_passed = std::max(object.highest_passed, call.token);
    if (call.is_write() && writes_[call.name].is_acknowledged) {
      world_.breach("result_forgotten", call.name + " was admitted after its answer");
    }
  }

  void acknowledged(const Call& write) {
    if (!is_applied(write.name)) {
      world_.breach("false_answer", write.name + " was acknowledged, but not applied");
    }
    writes_[write.name].is_acknowledged = true;
    if (write.kind == Call::Kind::update) {
      objects_[write.fence].acknowledged.insert(write.updates.back());
    }
  }

  bool is_cancelled(const std::string& task) { return objects_[task].is_cancelled; }
  bool is_finished(const std::string& task) const { return finishers_.contains(task); }

  void check_updates() {
    for (const auto& [fence, object] : objects_) {
      for (const int update : object.acknowledged) {
        if (std::ranges::count(object.updates, update) == 0 && !object.forfeit.contains(update)) {
          world_.breach("update_lost", fmt::format("{} lacks update {}", fence, update));
        }
      }
    }
  }

 private:
  struct Object {
    Updates updates;
    std::int64_t highest_seen = 0;    // by the upstream
    std::int64_t highest_passed = 0;  // by the ledger
    std::set<int> acknowledged;
    std::set<int> forfeit;     // by a write that landed after it had settled
    bool is_untouched = true;  // a task that has been neither claimed nor cancelled
    bool is_cancelled = false;
    int claims_since_verdict = 0;
    int releases = 0;      // since it was reopened
    Time backs_off_until;  // at least, as expired claims double it too
  };

  struct Fate {
    int on_the_wire = 0;
    bool is_applied = false;
    bool is_acknowledged = false;
  };

  struct Tenure {
    std::string claim;
    Time ends_by;
  };

  void check_pools_choice(const std::string& task, Time now) {
    if (task == tasks[0] && objects_[std::string(tasks[1])].is_untouched) {
      world_.breach("priority_ignored", task + " was given first");
    }
    if (world_.backoff > 0s && now < objects_[task].backs_off_until) {
      world_.breach("backoff_ignored", task + " was given too soon after an error");
    }
  }

  void check_effects(const std::string& task) {
    for (const Effect& effect : effects) {
      if (!effects_.contains(effect.of(task))) {
        world_.breach("effect_lost", task + " was completed without " + std::string(effect.name));
      }
    }
  }

  void apply(const Flight& flight) {
    const Call& call = flight.call;
    Object& object = objects_[call.fence];
    world_.note("upstream applies {} to {} under {}", call.name, call.fence, call.token);
    if (std::exchange(writes_[call.name].is_applied, true)) {
      world_.breach("key_applied_twice", call.name);
    }
    if (!flight.key.empty()) {
      keys_.insert(flight.key);
    }
    if (call.kind == Call::Kind::effect && !effects_.insert(effect_in(call.name)).second) {
      world_.breach("effect_repeated", call.name);
    }
    if (call.token < object.highest_seen) {
      if (world_.fastest_clock() - flight.doubted_at >= world_.route.settle) {
        excuse(call, object);
      } else {
        world_.breach("token_fell", fmt::format("{} landed under {}, after {}", call.name,
                                                call.token, object.highest_seen));
      }
    }
    object.highest_seen = std::max(object.highest_seen, call.token);
    if (call.kind == Call::Kind::update) {
      object.updates = call.updates;
    }
  }

  /// With a finite `settle` this is not promised against. It puts at risk the updates that it
  /// overwrites, and its own, which a successor that has read already will overwrite.
  void excuse(const Call& call, Object& object) {
    world_.note("{} had settled, so its lower token is no breach", call.name);
    world_.reach(Rare::overdue_write);
    if (call.kind != Call::Kind::update) {
      return;
    }
    object.forfeit.insert(call.updates.back());
    for (const auto& [one, other] : {std::tie(call.updates, std::as_const(object.updates)),
                                     std::tie(std::as_const(object.updates), call.updates)}) {
      for (const int update : one) {
        if (std::ranges::count(other, update) == 0) {
          object.forfeit.insert(update);
        }
      }
    }
  }

  World& world_;
  std::map<std::string, Object> objects_;
  std::map<std::string, Fate> writes_;
  std::set<std::string> keys_;     // that the upstream has applied
  std::set<std::string> effects_;  // likewise
  std::map<std::int64_t, Tenure> leases_;
  std::int64_t highest_answered_ = 0;
  std::map<std::string, std::int64_t> floors_;  // by claim: what that was when it first arrived
  std::map<std::string, std::int64_t> finishers_;
};

}  // namespace picket::simulation
