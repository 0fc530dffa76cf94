#pragma once

#include <map>
#include <unordered_set>

#include "proxy/ledger/store/row_cache.hpp"
#include "proxy/ledger/store/store.hpp"

namespace picket::ledger {

/// The rows that one transaction has changed. They change in the cache at once, and reach the store
/// with the next `flush`, once each however often they have changed.
class UnitOfWork {
 public:
  /// It advances the context's counters as rows use their next values.
  UnitOfWork(Store& store, RowCache& cache, Context& context)
      : store_(store), cache_(cache), context_(context) {}

  /// Takes the rows out of the changes, and leaves the rest.
  void apply(Changes& changes);
  void flush();
  /// Once, before the commit, as nothing in a transaction reads the tasks' counts.
  void flush_counts();

  /// After the commit, and after a failure.
  void finish();
  void discard() {
    pending_ = {};
    marked_.clear();
  }

  /// What has changed since the last call.
  std::vector<Topic> take_changed() { return std::exchange(pending_.changed, {}); }

  /// The fences that have lost a hold since the last call, and may be tasks that waited for that.
  std::vector<FenceName> take_eased() { return std::exchange(pending_.eased, {}); }

  /// The bytes of the responses and texts that it has taken.
  std::size_t bytes() const { return pending_.bytes; }

  /// No task is due before this, as far as this node knows.
  Time next_task_due;

  /// The attempts that this transaction has admitted.
  const std::vector<Ticket>& admitted() const { return pending_.admitted; }

 private:
  /// Rows that an operation implies. The erased ones are written first.
  template <class Implied>
  struct Moved {
    std::vector<Implied> added;
    std::vector<Implied> erased;

    /// `may_be_new` if its operation has changed since the last flush.
    void erase(const Implied& row, bool may_be_new);
    void flush(Store& store, Write adding, Write erasing);
  };

  struct Pending {
    std::vector<FenceName> fences;
    std::vector<OperationId> operations;
    std::vector<Operation> erased_operations;
    std::vector<KeptResponse> responses;
    std::vector<OperationId> erased_responses;
    std::vector<std::pair<FenceName, OperationId>> landmarks;
    Moved<Hold> holds;
    Moved<Label> labels;
    // These outlast a flush.
    std::map<std::string, TaskCounts> counts;  // by pool: how they have changed
    std::vector<OperationId> written;
    std::vector<Ticket> admitted;
    std::vector<Topic> changed;
    std::vector<FenceName> eased;
    std::size_t bytes = 0;
  };

  std::optional<Fence>& change(const FenceName& name);
  void put(Fence fence);
  void put(const TextChange& change);
  void put(Operation&& operation);
  void list_under_further_fences(const Operation& operation);
  void leave_landmark(const Operation& operation);
  void erase(OperationId id);
  void drop_response(RowCache::OperationEntry& entry);
  void move_holds(const RowCache::OperationEntry& entry, const std::vector<Hold>& after);
  void move_labels(const RowCache::OperationEntry& entry, const std::vector<Label>& after);
  void move_doubts(OperationId id, const std::vector<FenceName>& before,
                   const std::vector<FenceName>& after);
  void forget_notes(const FenceName& task);
  void remove_hold(const Hold& hold);
  void flush_operations();

  Store& store_;
  RowCache& cache_;
  Context& context_;
  Pending pending_;
  // The claims for whose tasks this node has left a landmark in its latest bucket.
  std::int64_t marked_bucket_ = 0;
  std::unordered_set<Token> marked_;
};

}  // namespace picket::ledger
