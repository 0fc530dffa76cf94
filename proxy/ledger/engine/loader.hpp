#pragma once

#include "proxy/ledger/commands/command.hpp"
#include "proxy/ledger/store/store.hpp"

namespace picket::ledger {

/// Brings into the cache what commands have named, in one round trip. On a shared ledger it first
/// takes their locks, and keeps no row whose lock it has not got.
class Loader {
 public:
  /// How it asks for locks.
  enum class Locks : std::uint8_t { begin_with, try_for };

  explicit Loader(Store& store) : store_(store) {}

  /// For a new transaction.
  void reset(bool is_whole);

  Needs needs(const Found& found, const Context& context) {
    return {cache, held, cluster_ != nullptr ? &drawn : nullptr, found, context};
  }

  /// False if there was nothing that it could do. All changes must have reached the store.
  /// `next_task_due` is read along with any pool's line.
  bool load(Needs::Missing& missing, Locks how, Time now, Time& next_task_due);

  RowCache cache;
  HeldLocks held;
  Drawn drawn;

 private:
  struct Notes {
    std::vector<TaskTexts> texts;
    std::vector<OperationId> doubts;
  };

  bool draw(const Drawn::Counts& wanted, bool has_new_locks);
  void drop_unlocked(Needs::Missing& missing) const;
  void drop_unlocked(Loaded& loaded, Time now);

  Store& store_;
  Cluster* const cluster_ = store_.cluster();
};

}  // namespace picket::ledger
