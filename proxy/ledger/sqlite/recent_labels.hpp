#pragma once

#include <map>
#include <optional>
#include <vector>

#include "policy/state/labels.hpp"
#include "proxy/ledger/sqlite/inserter.hpp"

namespace picket::ledger::sqlite {

/// A label's place in its table is random, so putting it there at once would cost a page for each.
///
/// A new one is appended to `recent_labels`, and kept in memory. When there is a run of them, they
/// are copied to `labels` in their order, a few with each commit, and then dropped. So a label is
/// in either table, or in both.
///
/// After a failed transaction the object is wrong, and must be made anew.
class RecentLabels {
 public:
  RecentLabels(Database& database, std::size_t run_size);

  void add(const Label& label);
  /// From both tables.
  void remove(const Label& label);

  /// Completes what the search has found in `labels`.
  void amend(std::vector<OperationId>& found, const LabelSearch& search) const;

  /// Stores the new ones, and copies faster than they come. To be called before each commit.
  void advance();

 private:
  Database& database_;
  Inserter inserter_;
  std::size_t run_size_;
  std::map<Label, std::int64_t> ids_;  // of their rows
  std::int64_t last_id_ = 0;
  std::size_t added_ = 0;      // since the last advance
  std::int64_t run_end_ = 0;   // the last row of the run that is being copied
  std::optional<Label> next_;  // to be copied, while there is such a run
};

}  // namespace picket::ledger::sqlite
