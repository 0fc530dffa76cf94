#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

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
/// After a failed transaction the object is wrong, and must be made anew.
class KeyIndex {
 public:
  KeyIndex(Sql& sql, std::size_t run_size);

  /// The operations that may have this hash, latest first. Some may no longer exist.
  std::vector<std::int64_t> find(std::int64_t hash);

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

  void start_run(std::int64_t last_operation);
  void end_run();

  Sql& sql_;
  std::size_t run_size_;
  std::unordered_multimap<std::int64_t, std::int64_t> recent_;
  std::size_t removals_ = 0;  // that no run has taken yet
  std::size_t debt_ = 0;

  std::vector<Entry> run_;
  std::size_t merged_ = 0;
  std::int64_t run_through_ = 0;  // the last operation that a run has covered
  std::int64_t run_removals_through_ = 0;
};

}  // namespace picket::ledger::sqlite
