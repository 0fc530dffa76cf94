#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "proxy/ledger/sqlite/key_filter.hpp"
#include "proxy/ledger/store/sql.hpp"

namespace picket::ledger::sqlite {

/// Finds operations by the hash of their key, at a cost that hardly grows with the ledger.
///
/// New keys stay in memory. When enough have gathered they are sorted into a run, which the
/// following commits merge into the table key_index a slice at a time, so that one page write
/// serves many keys. `ledger.indexed_through` says up to which operation the table is complete;
/// opening reads the later ones back, which takes two runs' worth at most. Removals wait in
/// key_removals for a run.
///
/// A key that a run has taken is *old*. A filter knows the old keys, so a new one costs no look
/// into the table. It is built from the table in slices, after the start and when it is full.
///
/// After a failed transaction the object is wrong, and must be made anew.
class KeyIndex {
 public:
  KeyIndex(Sql& sql, std::size_t run_size);

  bool may_be_in_table(std::int64_t hash) const { return !filter_ || filter_->may_have(hash); }
  /// To the operations that the table has for the hash, adds the others. The latest comes first.
  std::vector<std::int64_t> add_recent(std::int64_t hash, std::vector<std::int64_t> found) const;

  /// The last operation that a run has covered.
  std::int64_t last_old() const { return run_through_; }

  /// Does a slice of that, if need be. True if more is waiting.
  bool build_filter();
  /// Once for each filter that has been built; else null.
  std::shared_ptr<const KeyFilter> take_new_filter() {
    return std::exchange(is_filter_new_, false) ? filter_ : nullptr;
  }

  void add(std::int64_t hash, std::int64_t operation);
  void remove(std::int64_t hash, std::int64_t operation);

  /// Merges twice as many entries as have come in since the last call, plus `extra`.
  void advance(std::int64_t last_operation, std::size_t extra = 0);

 private:
  struct Entry {
    std::int64_t hash;
    std::int64_t operation;
    bool is_removal;

    auto operator<=>(const Entry&) const = default;
  };

  void remember(std::int64_t hash, std::int64_t operation);
  void start_run(std::int64_t last_operation);
  void end_run();
  void add_run_to(KeyFilter* filter) const;
  std::size_t estimate_size();

  Sql& sql_;
  std::size_t run_size_;
  boost::unordered_flat_map<std::int64_t, std::int64_t> recent_;  // the first with each hash
  std::multimap<std::int64_t, std::int64_t> further_;             // the few others
  std::size_t removals_ = 0;                                      // that no run has taken yet
  std::size_t debt_ = 0;

  std::vector<Entry> run_;
  std::size_t merged_ = 0;
  std::int64_t run_through_ = 0;
  std::int64_t run_removals_through_ = 0;

  std::shared_ptr<KeyFilter> filter_;
  bool is_filter_new_ = false;
  std::shared_ptr<KeyFilter> next_filter_;
  std::int64_t read_through_ = -1;  // the last hash of the table that it has
};

}  // namespace picket::ledger::sqlite
