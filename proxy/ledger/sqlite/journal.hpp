#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "policy/base/bytes.hpp"
#include "proxy/ledger/sqlite/inserter.hpp"
#include "proxy/ledger/store/store.hpp"

namespace picket::ledger::sqlite {

/// Makes the rows that each write touches durable at the cost of one append.
///
/// A commit appends them to the table `journal`, and they stay in memory too. Later they are
/// *applied*: one transaction puts them into their own tables and empties the journal.
/// By then most operations have ended, so each is inserted once and its holds never are, and a page
/// of an index is written once for many commits.
///
/// After a failed transaction the object is wrong, and must be made anew.
class Journal {
 public:
  static bool takes(Write change) { return change <= Write::erased_hold; }

  /// Reads back what has not been applied.
  explicit Journal(Database& database);

  /// `row` is as columns.hpp has it, with all of its columns.
  void add(Write change, std::span<const Value> row);

  /// Each calls `take` and returns true if the row is here. The table's is then out of date.
  /// An operation's row is its record, id, key and fence.
  bool find_operation(std::int64_t id, const Sql::EachRow& take) const;
  bool find_response(std::int64_t operation, const Sql::EachRow& take) const;

  /// Brings up to date the unsettled holds of one fence, as its table has them.
  void amend(std::vector<Hold>& holds, const FenceName& fence, Time now) const;

  /// Stores all that was added since the last call. To be called before each commit.
  void store();

  /// Whether it has grown enough to be applied. At twice that size it applies itself.
  bool is_due() const;
  /// Makes the tables whole.
  void apply();
  /// Zeroes the rows of the table that nothing was stored in since the last call. They still show
  /// what was applied, and an answer should not stay in them after it has expired.
  void wipe();
  /// Applies it, and zeroes all its rows.
  void apply_and_wipe();

  bool has_any_up_to(std::int64_t operation) const {
    return !operations_.empty() && operations_.begin()->first <= operation;
  }

  /// Whether the transaction has changed anything, here or in the database.
  bool has_written() const { return stored_ < bytes_.size() || database_.has_written(); }

 private:
  struct Position {
    std::size_t offset;  // of the latest row
    Write change;        // the first, which says whether the table has an earlier row
  };
  using Positions = std::map<std::int64_t, Position>;

  /// The quickest order to compare by.
  struct ByOperation {
    bool operator()(const Hold& a, const Hold& b) const {
      return a.operation != b.operation ? a.operation < b.operation : a < b;
    }
  };

  void index(Write change, std::span<const Value> row, std::size_t offset);
  void set_stored(std::size_t bytes);

  Database& database_;
  Inserter new_operations_;
  Inserter new_responses_;
  Bytes bytes_;  // what is stored, and then what is not yet
  std::size_t stored_ = 0;
  std::size_t slots_since_wipe_ = 0;
  std::size_t slots_in_use_ = 0;  // all after them are zeroes
  Positions operations_;
  Positions responses_;
  std::map<Hold, Write, ByOperation> holds_;  // that differ from the table
};

}  // namespace picket::ledger::sqlite
