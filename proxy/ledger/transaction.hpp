#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "policy/state/duplicates.hpp"
#include "policy/state/ruling.hpp"
#include "proxy/ledger/notices.hpp"
#include "proxy/ledger/store.hpp"

namespace picket::ledger {

/// The ledger as the commands of one batch see it: rows are loaded once, changed in memory, and
/// written once. The object serves one transaction after another, and keeps recent rows between
/// them. What a read returns lasts until the same row is changed, or the transaction ends.
class Transaction {
 public:
  Transaction(Store& store, Duration keep_finished);

  const Context& context() const { return context_; }
  Time now() const { return context_.now; }

  /// Loads in one step what is not here yet.
  void prefetch(Wanted wanted);

  /// A lease whose time is up is ended by looking at it.
  FenceView fence(const FenceName& name);
  const Operation* operation(OperationId id);
  const Operation* latest_with_key(const Digest& key_hash);
  std::shared_ptr<const Response> response(OperationId id);

  void apply(Changes changes);

  template <class T>
  Decision<T> apply(Ruling<T> ruling) {
    apply(std::move(ruling.changes));
    return std::move(ruling.decision);
  }

  void record(Event event);
  /// Wakes those who wait for a change that was made through `sql`.
  void announce(Topic topic) { changed_.push_back(topic); }
  void erase_operation(OperationId id);

  /// Makes the notices so far part of this transaction.
  void write_notices();

  /// Moves the counters past all that a ledger with lost commits, or `other`, can have given out.
  void jump_counters(const Counters& other = {});
  void pause_until(Time time) { context_.paused_until = time; }
  /// What this node has admitted lately.
  Duplicates& duplicates() { return duplicates_; }

  /// The store, with all changes so far written to it.
  Store& store();
  Sql& sql() { return store().sql(); }

  // For the engine.

  Header begin();
  void commit();

  /// Forgets everything that was read or changed.
  void discard();

  /// Takes the ledger's next node id for this process.
  void join();

  /// What has changed since the last call.
  std::vector<Topic> take_changed() { return std::exchange(changed_, {}); }

  /// How many events of each kind were written since the caller last reset the count.
  std::map<EventKind, std::int64_t>& event_counts() { return event_counts_; }

  /// The attempts that this transaction has admitted.
  const std::vector<Ticket>& admitted() const { return admitted_; }

  /// The bytes of the responses that it has read or written.
  std::size_t response_bytes() const { return response_bytes_; }

 private:
  struct FenceEntry {
    std::optional<Fence> row;
    std::vector<Hold> holds;
    bool is_dirty = false;
  };

  struct OperationEntry {
    std::optional<Operation> row;
    std::shared_ptr<const Response> response;
    bool is_stored = false;
    bool is_dirty = false;
  };

  void keep(Loaded loaded);
  void put(Fence fence);
  void put(Operation operation);
  void put(Event event);
  void put_response(OperationId id, std::shared_ptr<const Response> response);
  void erase_fence(const FenceName& name);
  void mark_dirty(const FenceName& name, FenceEntry& entry);
  void drop_response(const Operation& operation);
  /// Whether that can end anyone's wait.
  bool remove_hold(const Hold& hold);
  void move_holds(const std::vector<Hold>& before, const std::vector<Hold>& after);
  void flush();
  void forget_rows();

  Store& store_;
  Context context_;

  std::unordered_map<FenceName, FenceEntry> fences_;
  std::unordered_map<OperationId, OperationEntry> operations_;
  std::unordered_map<Digest, OperationId> keys_;
  std::size_t weight_ = 0;  // about how many bytes these have taken in
  std::size_t response_bytes_ = 0;

  Writes pending_;
  std::vector<FenceName> dirty_fences_;
  std::vector<OperationId> dirty_operations_;
  std::map<Hold, int> hold_changes_;
  std::vector<OperationId> written_operations_;
  std::vector<Ticket> admitted_;
  std::vector<Topic> changed_;

  Notices notices_;
  Duplicates duplicates_;
  std::map<EventKind, std::int64_t> event_counts_;
};

}  // namespace picket::ledger
