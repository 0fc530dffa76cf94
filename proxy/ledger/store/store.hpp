#pragma once

#include <filesystem>
#include <memory>

#include "proxy/ledger/store/cluster.hpp"
#include "proxy/ledger/store/reader.hpp"

namespace picket::ledger {

/// Takes a line for the operator.
using Log = std::function<void(const std::string&)>;

/// What a store can be told to write, and the values that go with it; columns.hpp has those not
/// named here. The numbers of the first five are part of the SQLite ledger's format.
enum class Write : std::uint8_t {
  new_operation,
  changed_operation,
  response,  // operation, head, body
  new_hold,
  erased_hold,
  erased_operation,
  erased_response,        // operation
  further_fence,          // operation, fence: any but the one in its own row
  erased_further_fences,  // operation
  doubt,                  // task, operation
  erased_doubt,           // the same
  label,
  erased_label,
  postponed_operation,  // id, the time before which no search finds it due
  postponed_task,       // name, the same
  fence,
  erased_fence,    // name
  event,           // with the id 0, the store numbers it
  old_events,      // kind, how many to keep
  finding,         // operation, record
  old_findings,    // how many to keep
  payload,         // task, text
  result,          // task, text
  checkpoint,      // task, text
  erased_result,   // task
  erased_texts,    // task
  counts,          // which are added to those of their pool and node
  landmark,        // task, operation: one of the task's writes in each bucket that has any
  old_landmarks,   // task, how many to keep
  receipt,         // key, due_at, record
  erased_receipt,  // key
  touch,           // changes nothing that lasts, but proves that the store takes writes
};

/// Whether a store's table of statements has a row for each kind of write, in their order.
constexpr bool has_each_write(const auto& table) {
  std::size_t index = 0;
  return std::ranges::all_of(table, [&](const auto& row) { return row.kind == Write(index++); }) &&
         table.back().kind == Write::touch;
}

/// Reads beside the store's own transactions, on any thread, and holds none of them up.
class Snapshots {
 public:
  using Use = std::function<void(Reader&, const Header&)>;

  /// What `Header::last` must say of operations and events.
  enum class Horizon : std::uint8_t {
    none,
    ids,  // no row up to those ids is yet to come, so a cursor that stops there misses none
  };

  virtual ~Snapshots() = default;

  /// Calls `use` with one state of the tables, which has each commit that has returned. Throws
  /// StoreError.
  virtual void read(Horizon horizon, const Use& use) = 0;

  /// Whether the key may be that of an old operation, which a snapshot can find. If a snapshot has
  /// such an operation as completed, no later commit has changed it.
  virtual bool may_have_old_key(const Digest& /*key_hash*/) const { return false; }
};

/// What the disk has left for the ledger.
struct Room {
  std::uint64_t bytes = std::numeric_limits<std::uint64_t>::max();
  bool is_reserve = false;  // it is for ending what has begun, and for expiry
};

/// A backup in the making. Until it is whole, only the ledger's thread touches it.
struct Copy {
  struct Piece {
    std::string_view bytes;
    bool is_last = false;
  };

  virtual ~Copy() = default;

  /// These two give the backup once it is whole. There is no piece if it cannot be read.
  virtual std::uint64_t size() const = 0;
  virtual std::optional<Piece> read() = 0;

  bool wants_more = false;
  bool is_whole = false;
  std::optional<Error> failure;
};

class Backups {
 public:
  virtual ~Backups() = default;

  /// The copy grows by a slice after each commit before which more was wanted.
  virtual Result<std::shared_ptr<Copy>> start_copy(const std::filesystem::path& folder) = 0;
};

/// How far one scrubbing of a store's files has come. Only the ledger's thread touches it.
struct Scrub {
  std::optional<std::int64_t> awaited_log;  // the present one, once only the log is left to do
};

/// A database that holds a ledger. It stores rows and knows no rule. One thread uses it at a time,
/// but for its snapshots. Any call may throw StoreError.
class Store {
 public:
  virtual ~Store() = default;

  /// Starts a transaction that no other overlaps, on any node, and reads the clock after that.
  virtual Header begin() = 0;

  /// Sees all that the transaction has written.
  virtual Reader& reader() = 0;

  /// Writes take effect in order. Those of one kind are cheapest if they come in a run.
  virtual void write(Write kind, std::span<const Value> row) = 0;
  void put(Write kind, std::initializer_list<Value> row) { write(kind, row); }

  /// Returns once the transaction is durable. If it throws, it may be durable or not.
  virtual void commit(const Header& header) = 0;

  /// Between transactions, once the last one's answers are on their way: does now what the next
  /// `begin` would do first. It is `begin` that throws if this has failed.
  virtual void work_ahead() {}

  /// After a failure: forgets all that is not durable, and opens the database afresh.
  virtual void reopen() = 0;

  /// Does a bounded piece of housekeeping inside the transaction. True if more is waiting.
  virtual bool tidy() = 0;

  /// Until the commit, it overwrites all that it deletes, however large.
  virtual void shred() {}
  /// Does a bounded step towards files with no trace of what has been shredded. True once there.
  virtual bool scrub(Scrub& /*progress*/) { return true; }

  /// Makes the tables whole with this commit, so that later snapshots show all of it.
  virtual void publish() {}
  virtual Snapshots& snapshots() = 0;

  /// Before a transaction.
  virtual Room room() { return {}; }

  /// Each is null if this kind of store has none.
  virtual Cluster* cluster() { return nullptr; }
  virtual Backups* backups() { return nullptr; }
};

}  // namespace picket::ledger
