// On a shared ledger, batches of different nodes run side by side. Each locks a row before it reads
// it, and keeps the lock until its commit, so together they act as if they took turns.
//
//   a key, with its operations   exclusive; so is an operation that has no key
//   a receipt, a pool's line     exclusive
//   a fence                      shared to check a token and to add or remove holds; exclusive to
//                                change it, and for the holds of a task that waits for its pool
//   labels                       their task's or their key's, exclusive to search them
//   a probe's or a call's name   exclusive to judge by its holds
//
// So writes under one token share their fence, and a takeover waits for them and sees their holds.
// A batch waits only for its first locks. It tries for later ones, and never upgrades one: a
// command that lacks a lock runs in the next batch, which takes that lock first.

#pragma once

#include <array>
#include <unordered_map>

#include "proxy/ledger/store/cluster.hpp"

namespace picket::ledger {

Lock lock_of(const Operation& operation);

/// What one transaction has of the ledger: all of it, or some locks.
class HeldLocks {
 public:
  /// A batch takes on no more questions at the first number, and no more locks at the second.
  /// PostgreSQL has room for 64 locks for each connection that it allows.
  static constexpr std::size_t enough_locks = 384;
  static constexpr std::size_t most_locks = 768;

  /// What must be locked to change an operation that is known only by its id.
  struct Hint {
    Lock own;
    std::vector<FenceName> fences;
    bool is_in_flight = false;
  };

  void begin(bool is_whole);
  bool is_whole() const { return is_whole_; }
  std::size_t size() const { return locks_.size(); }

  bool covers(Lock lock) const;
  bool covers(std::span<const Lock> locks) const;

  /// Counts as held those that are worth asking for, and returns them in order.
  std::vector<Lock> take(std::vector<Lock> locks);
  /// Another node has had these, so they stay out of reach.
  void lose(std::span<const Topic> busy);

  /// It lasts while the operation is in flight, so that a report needs no round trip to learn it.
  void remember(const Operation& operation, Time now);
  const Hint* hint(OperationId id) const;

 private:
  enum class Mode : std::uint8_t { busy, shared, exclusive };

  bool is_whole_ = true;
  std::unordered_map<Topic, Mode> locks_;
  std::unordered_map<OperationId, Hint> hints_;
  std::vector<OperationId> passing_hints_;
};

/// Values drawn from a cluster's sequences, for one transaction. They must be drawn after the locks
/// of the rows that take them: then tokens rise on each fence, and ids under each key.
struct Drawn {
  using Counts = std::array<std::size_t, counter_count>;

  /// Makes the first of each the rules' next value.
  void offer(Counters& last) const;
  /// Drops those that the rules have taken.
  void take_up_to(const Counters& last);

  std::array<std::deque<std::int64_t>, counter_count> values;
};

}  // namespace picket::ledger
