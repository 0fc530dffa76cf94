#pragma once

#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "proxy/ledger/store/header.hpp"

namespace picket::ledger {

/// A lock on a name, held until the transaction ends. Shared ones exclude only exclusive ones.
struct Lock {
  Topic name{};
  bool is_exclusive = false;

  auto operator<=>(const Lock&) const = default;
};

/// The sequences from which rules take values. The store itself numbers events.
enum class Counter : std::uint8_t { token, operation, task };
inline constexpr std::size_t counter_count = 3;

/// What a store does for nodes that share it. Their transactions may overlap, and each statement
/// sees what was committed before it began. Calls take effect in order. One that returns nothing
/// may do so as late as the reader's next `load` or `finish`, so that many share a round trip.
class Cluster {
 public:
  using Hear = std::function<void(const std::vector<Topic>&)>;

  virtual ~Cluster() = default;

  /// In place of Store::begin: starts a transaction beside other nodes', and waits for the locks,
  /// in their order. All nodes sort them alike, so none waits for another in a circle.
  virtual void begin_beside(std::span<const Lock> locks) = 0;
  /// Of that transaction, read just after its locks.
  virtual Header header() = 0;
  /// Ends it, with no trace.
  virtual void roll_back() = 0;

  /// Takes further locks without waiting, and lists those that another node has.
  virtual void try_lock(std::span<const Lock> locks, std::vector<Topic>& busy) = 0;

  /// Appends rising values that no transaction has drawn. Those that stay unused are gaps.
  virtual void draw(Counter counter, std::size_t count, std::deque<std::int64_t>& values) = 0;

  /// Each of these three is for a transaction that no other overlaps.
  virtual NodeId join(Time now) = 0;
  virtual void lift(const Counters& floor) = 0;
  virtual void forget(NodeId node) = 0;

  virtual void beat(NodeId node, Time now) = 0;
  virtual std::vector<std::pair<NodeId, Time>> last_beats() = 0;

  /// After a commit: tells the other nodes what it has changed. That may be late, or be lost.
  virtual void notify(std::span<const Topic> topics) = 0;

  /// Calls `hear`, on another thread, with their notifications. Null stops that.
  virtual void listen(Hear hear) = 0;
};

}  // namespace picket::ledger
