#include "proxy/ledger/sqlite/recent_labels.hpp"

#include <algorithm>
#include <limits>

#include "policy/base/sort_unique.hpp"
#include "proxy/ledger/sqlite/statements.hpp"
#include "proxy/ledger/store/columns.hpp"

namespace picket::ledger::sqlite {

RecentLabels::RecentLabels(Database& database, std::size_t run_size)
    : database_(database),
      inserter_(database, "INSERT OR FAIL INTO recent_labels VALUES ($1, $2, $3, $4, $5)"),
      run_size_(run_size) {
  database_.query("SELECT subject, name, rank, operation, id FROM recent_labels ORDER BY id", {},
                  [this](const Row& row) { ids_[read_label(row)] = last_id_ = row.integer(4); });
}

void RecentLabels::add(const Label& label) {
  const auto [subject, name, rank, operation] = columns(label);
  inserter_.add(std::array<Value, 5>{++last_id_, subject, name, rank, operation});
  ids_[label] = last_id_;
  ++added_;
}

void RecentLabels::remove(const Label& label) {
  if (const auto entry = ids_.extract(label)) {
    inserter_.flush();
    database_.execute("DELETE FROM recent_labels WHERE id = $1", {entry.mapped()});
  }
  database_.run(statement_for(Write::erased_label), columns(label), nullptr);
}

void RecentLabels::amend(std::vector<OperationId>& found, const LabelSearch& search) const {
  const bool is_newest = search.kind == LabelSearch::Kind::newest_at;
  constexpr OperationId last_operation{std::numeric_limits<std::int64_t>::max()};
  const std::size_t most = is_newest ? found.size() + search.limit : SIZE_MAX;
  // Either kind finds a stretch that ends here.
  auto each = std::make_reverse_iterator(ids_.lower_bound(
      {search.group, search.name, search.rank, is_newest ? last_operation : OperationId::none}));
  for (; each != ids_.rend() && found.size() < most; ++each) {
    const Label& label = each->first;
    if (search.finds(label)) {
      found.push_back(label.operation);
    } else if (is_newest || label.group != search.group || label.name != search.name) {
      break;
    }
  }
  sort_unique(found, [&](OperationId a, OperationId b) { return is_newest ? a > b : a < b; });
  found.resize(std::min(found.size(), search.limit));
}

void RecentLabels::advance() {
  inserter_.flush();
  std::size_t left = 2 * std::exchange(added_, 0);
  if (left == 0 || (!next_ && ids_.size() <= run_size_)) {
    return;
  }
  run_end_ = next_ ? run_end_ : last_id_;
  auto each = next_ ? ids_.lower_bound(*next_) : ids_.begin();
  for (; each != ids_.end() && left > 0; ++each) {
    if (each->second <= run_end_) {
      database_.run("INSERT OR IGNORE INTO labels VALUES ($1, $2, $3, $4)", columns(each->first),
                    nullptr);
      --left;
    }
  }
  next_ = each != ids_.end() ? std::optional(each->first) : std::nullopt;
  if (!next_) {
    database_.execute("DELETE FROM recent_labels WHERE id <= $1", {run_end_});
    std::erase_if(ids_, [this](const auto& entry) { return entry.second <= run_end_; });
  }
}

}  // namespace picket::ledger::sqlite
