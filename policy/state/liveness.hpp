#pragma once

#include "policy/base/time.hpp"

// When a node that shares its ledger counts as dead. It stops trusting itself well before the
// others stop trusting it.
namespace picket {

inline constexpr Duration heartbeat_interval = std::chrono::seconds(2);
inline constexpr Duration silence_until_doubt = std::chrono::seconds(10);
inline constexpr Duration silence_until_death = std::chrono::seconds(15);

/// A node's own record of its heartbeats.
struct Heartbeat {
  Time beat_at;            // the latest that is durable
  Duration beat_uptime{};  // the node's own clock, read before that transaction began
  Time unbroken_since;     // there has been no long silence since then

  bool is_beat_due(Time now, Duration uptime) const {
    return now - beat_at >= heartbeat_interval || uptime - beat_uptime >= heartbeat_interval;
  }

  Heartbeat after_beat(Time now, Duration uptime) const {
    return {now, uptime, now - beat_at >= silence_until_doubt ? now : unbroken_since};
  }

  /// Whether no other node can have taken an attempt for lost that this one admitted then.
  bool may_send(Time admitted_at, Duration uptime) const {
    return admitted_at >= unbroken_since && uptime - beat_uptime < silence_until_doubt;
  }

  /// After an outage of the database all nodes have been silent, so each gives the others time.
  bool may_judge(Time now) const { return now - unbroken_since >= silence_until_doubt / 2; }
};

constexpr bool is_dead(Time seen_at, Time now) { return now - seen_at >= silence_until_death; }

}  // namespace picket
