#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "policy/message/message.hpp"
#include "policy/state/ruling.hpp"
#include "proxy/ledger/sql.hpp"
#include "proxy/net/file.hpp"

namespace picket::ledger {

/// The rows that commands are about to read.
struct Wanted {
  std::vector<FenceName> fences;  // with their unsettled holds
  std::vector<Digest> keys;       // the operations that have them
  std::vector<OperationId> operations;
  std::vector<OperationId> responses;

  bool is_empty() const {
    return fences.empty() && keys.empty() && operations.empty() && responses.empty();
  }
};

/// Those of them that exist. Of the operations with one key, the latest must be here.
struct Loaded {
  std::vector<Fence> fences;
  std::vector<Hold> holds;
  std::vector<Operation> operations;
  std::vector<KeptResponse> responses;
};

/// What a transaction has changed. No row is in two of the lists.
struct Writes {
  std::vector<const Operation*> new_operations;
  std::vector<const Operation*> changed_operations;
  std::vector<Operation> erased_operations;
  std::vector<KeptResponse> responses;
  std::vector<OperationId> erased_responses;
  std::vector<Hold> new_holds;
  std::vector<Hold> erased_holds;
  std::vector<const Fence*> fences;
  std::vector<FenceName> erased_fences;
  std::vector<Event> events;
};

/// Whether the database may lack commits that it has confirmed, as after a failover.
enum class Loss : std::uint8_t { none, unlikely, likely };

/// The ledger's one row about itself.
struct Header {
  Time clock;  // when it was last written; from `begin`, the present
  Counters last;
  Time paused_until;  // `never` leaves it to the next node, which knows the routes
  // These two are from `begin` only.
  bool is_changed_by_others = false;
  Loss loss = Loss::none;

  /// Whether it must be written even if nothing else is.
  bool differs_from(const Header& stored) const {
    return last != stored.last || paused_until != stored.paused_until || stored.loss != Loss::none;
  }
};

/// Where a list goes on, by id.
struct Cursor {
  std::optional<std::int64_t> after;
  bool is_newest_first = false;

  std::int64_t start() const {
    return after.value_or(is_newest_first ? std::numeric_limits<std::int64_t>::max() : 0);
  }
  /// For SQL: how an id compares that is yet to come, and the direction of ORDER BY.
  std::string_view beyond() const { return is_newest_first ? "<" : ">"; }
  std::string_view order() const { return is_newest_first ? "DESC" : "ASC"; }
};

/// The indexes by key and by fence start with `id >> bucket_bits`, so that new entries lie
/// together.
inline constexpr unsigned bucket_bits = 9;

/// Operations whose key or fence is at least `from`, and below `below`.
struct NameRange {
  enum class Column : std::uint8_t { key, fence };

  Column column;
  std::string from;
  std::string below;
};

/// A stretch of a list. With `next`, there may be more, even if this stretch is empty.
struct IdScan {
  std::vector<std::int64_t> ids;
  std::optional<std::int64_t> next;
};

/// A backup in the making. Until it is whole, only the ledger's thread touches it.
struct Copy {
  net::File file;  // has no name
  bool wants_more = false;
  bool is_whole = false;
  std::optional<Error> failure;
};

/// A database that holds a ledger. It stores rows and knows no rule. Rows that each write touches
/// go through `load` and `write`, in bulk; the others through `sql`, in statements that all stores
/// understand. One thread uses it at a time, and any call may throw StoreError.
class Store {
 public:
  using Hear = std::function<void(const std::vector<Topic>&)>;

  virtual ~Store() = default;

  /// Starts a transaction that no other overlaps, on any node, and reads the clock after that.
  virtual Header begin() = 0;

  virtual Loaded load(const Wanted& wanted, Time now) = 0;
  virtual void write(const Writes& writes) = 0;
  virtual IdScan scan_operations(const NameRange& range, Cursor cursor, std::size_t limit) = 0;
  /// A statement sees all that was written, in each table that its own text names.
  virtual Sql& sql() = 0;

  /// Returns once the transaction is durable. If it throws, it may be durable or not.
  virtual void commit(const Header& header) = 0;

  /// After a failure: forgets all that is not durable, and opens the database afresh.
  virtual void reopen() = 0;

  /// Does a bounded piece of housekeeping inside the transaction. True if more is waiting.
  virtual bool tidy() = 0;

  /// Whether other nodes may use it at the same time.
  virtual bool is_shared() const { return false; }
  /// Tells the other nodes, with the commit, what has changed.
  virtual void announce(std::span<const Topic> /*topics*/) {}
  /// Calls `hear`, on another thread, with what they announce. Null stops that.
  virtual void listen(Hear /*hear*/) {}

  /// The copy grows by a slice after each commit before which more was wanted.
  virtual Result<std::shared_ptr<Copy>> start_copy(const std::filesystem::path& /*folder*/) {
    return Error{"only a SQLite ledger is backed up by picket; use the database's own tools"};
  }
};

}  // namespace picket::ledger
