#pragma once

#include <map>

#include "proxy/ledger/store/row_cache.hpp"
#include "proxy/ledger/store/store.hpp"

namespace picket::ledger {

/// The rows that one transaction has changed. They change in the cache at once, and reach the store
/// with the next `flush`, once each however often they have changed.
class UnitOfWork {
 public:
  /// It advances `last` as rows use its next values.
  UnitOfWork(Store& store, RowCache& cache, Counters& last)
      : store_(store), cache_(cache), last_(last) {}

  /// Takes the rows out of the changes, and leaves the rest.
  void apply(Changes& changes);
  void flush();

  /// After the commit, and after a failure.
  void finish();
  void discard() { pending_ = {}; }

  /// What has changed since the last call.
  std::vector<Topic> take_changed() { return std::exchange(pending_.changed, {}); }

  /// The attempts that this transaction has admitted.
  const std::vector<Ticket>& admitted() const { return pending_.admitted; }

 private:
  struct Pending {
    std::vector<FenceName> fences;
    std::vector<OperationId> operations;
    std::vector<Operation> erased_operations;
    std::vector<KeptResponse> responses;
    std::vector<OperationId> erased_responses;
    std::map<Hold, int> holds;  // 1 if added, -1 if erased
    // These outlast a flush.
    std::vector<OperationId> written;
    std::vector<Ticket> admitted;
    std::vector<Topic> changed;
  };

  std::optional<Fence>& change(const FenceName& name);
  void put(Fence fence);
  void put(Operation&& operation);
  void list_under_further_fences(const Operation& operation);
  void erase(OperationId id);
  void drop_response(RowCache::OperationEntry& entry);
  void move_holds(const std::vector<Hold>& before, const std::vector<Hold>& after);

  /// Whether that can end anyone's wait.
  bool remove_hold(const Hold& hold);
  void flush_operations();

  Store& store_;
  RowCache& cache_;
  Counters& last_;
  Pending pending_;
};

}  // namespace picket::ledger
