#include "proxy/ledger/sqlite/key_index.hpp"

#include <algorithm>
#include <utility>

namespace picket::ledger::sqlite {

KeyIndex::KeyIndex(Sql& sql, std::size_t run_size)
    : sql_(sql),
      run_size_(run_size),
      removals_(
          static_cast<std::size_t>(sql.integer("SELECT count(*) FROM key_removals").value_or(0))),
      run_through_(sql.integer("SELECT indexed_through FROM ledger").value_or(0)) {
  sql_.query("SELECT key_hash, id FROM operations WHERE id > $1 AND key_hash IS NOT NULL",
             {run_through_},
             [this](const Row& row) { recent_.emplace(row.integer(0), row.integer(1)); });
}

std::vector<std::int64_t> KeyIndex::find(std::int64_t hash) {
  std::vector<std::int64_t> found;
  for (auto [next, end] = recent_.equal_range(hash); next != end; ++next) {
    found.push_back(next->second);
  }
  for (const Entry& entry : std::ranges::equal_range(run_, hash, {}, &Entry::hash)) {
    found.push_back(entry.operation);
  }
  sql_.query("SELECT operation FROM key_index WHERE key_hash = $1", {hash},
             [&](const Row& row) { found.push_back(row.integer(0)); });
  std::ranges::sort(found, std::greater());
  return found;
}

void KeyIndex::add(std::int64_t hash, std::int64_t operation) {
  recent_.emplace(hash, operation);
  debt_ += 2;
}

void KeyIndex::remove(std::int64_t hash, std::int64_t operation) {
  sql_.execute("INSERT INTO key_removals VALUES ($1, $2)", {hash, operation});
  ++removals_;
  debt_ += 2;
}

void KeyIndex::advance(std::int64_t last_operation, std::size_t extra) {
  const std::size_t slice = std::exchange(debt_, 0) + extra;
  if (run_.empty()) {
    if (static_cast<std::size_t>(last_operation - run_through_) + removals_ < run_size_) {
      return;
    }
    start_run(last_operation);
  }
  for (const std::size_t end = std::min(merged_ + slice, run_.size()); merged_ < end; ++merged_) {
    const Entry& entry = run_[merged_];
    sql_.execute(entry.is_removal ? "DELETE FROM key_index WHERE key_hash = $1 AND operation = $2"
                                  : "INSERT OR IGNORE INTO key_index VALUES ($1, $2)",
                 {entry.hash, entry.operation});
  }
  if (merged_ == run_.size()) {
    end_run();
  }
}

void KeyIndex::start_run(std::int64_t last_operation) {
  run_.reserve(recent_.size() + removals_);
  for (const auto& [hash, operation] : recent_) {
    run_.push_back({hash, operation, false});
  }
  run_removals_through_ = 0;
  sql_.query("SELECT key_hash, operation, rowid FROM key_removals ORDER BY rowid", {},
             [this](const Row& row) {
               run_.push_back({row.integer(0), row.integer(1), true});
               run_removals_through_ = row.integer(2);
             });
  std::ranges::sort(run_);  // which puts each removal after its addition
  recent_.clear();
  removals_ = 0;
  run_through_ = last_operation;
}

void KeyIndex::end_run() {
  sql_.execute("UPDATE ledger SET indexed_through = $1", {run_through_});
  sql_.execute("DELETE FROM key_removals WHERE rowid <= $1", {run_removals_through_});
  run_ = std::vector<Entry>();
  merged_ = 0;
}

}  // namespace picket::ledger::sqlite
