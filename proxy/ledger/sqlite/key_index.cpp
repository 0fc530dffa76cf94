#include "proxy/ledger/sqlite/key_index.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace picket::ledger::sqlite {

KeyIndex::KeyIndex(Sql& sql, std::size_t run_size)
    : sql_(sql),
      run_size_(run_size),
      removals_(
          static_cast<std::size_t>(sql.integer("SELECT count(*) FROM key_removals").value_or(0))),
      run_through_(sql.integer("SELECT indexed_through FROM ledger").value_or(0)) {
  sql_.query("SELECT key_hash, id FROM operations WHERE id > $1 AND key_hash IS NOT NULL",
             {run_through_}, [this](const Row& row) { remember(row.integer(0), row.integer(1)); });
}

std::vector<std::int64_t> KeyIndex::add_recent(std::int64_t hash,
                                               std::vector<std::int64_t> found) const {
  if (const auto first = recent_.find(hash); first != recent_.end()) {
    found.push_back(first->second);
  }
  for (auto [next, end] = further_.equal_range(hash); next != end; ++next) {
    found.push_back(next->second);
  }
  for (const Entry& entry : std::ranges::equal_range(run_, hash, {}, &Entry::hash)) {
    found.push_back(entry.operation);
  }
  std::ranges::sort(found, std::greater());
  return found;
}

void KeyIndex::remember(std::int64_t hash, std::int64_t operation) {
  if (!recent_.try_emplace(hash, operation).second) {
    further_.emplace(hash, operation);
  }
}

void KeyIndex::add(std::int64_t hash, std::int64_t operation) {
  remember(hash, operation);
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
  run_.reserve(recent_.size() + further_.size() + removals_);
  const auto take = [this](const auto& key) { run_.push_back({key.first, key.second, false}); };
  std::ranges::for_each(recent_, take);
  std::ranges::for_each(further_, take);
  run_removals_through_ = 0;
  sql_.query("SELECT key_hash, operation, rowid FROM key_removals ORDER BY rowid", {},
             [this](const Row& row) {
               run_.push_back({row.integer(0), row.integer(1), true});
               run_removals_through_ = row.integer(2);
             });
  std::ranges::sort(run_);  // which puts each removal after its addition
  add_run_to(filter_.get());
  add_run_to(next_filter_.get());
  recent_.clear();
  further_.clear();
  removals_ = 0;
  run_through_ = last_operation;
}

void KeyIndex::end_run() {
  sql_.execute("UPDATE ledger SET indexed_through = $1", {run_through_});
  sql_.execute("DELETE FROM key_removals WHERE rowid <= $1", {run_removals_through_});
  run_ = std::vector<Entry>();
  merged_ = 0;
}

void KeyIndex::add_run_to(KeyFilter* filter) const {
  for (const Entry& entry : run_) {
    if (filter != nullptr && !entry.is_removal) {
      filter->add(entry.hash);
    }
  }
}

/// Hashes are spread evenly, so the first few tell how many there are.
std::size_t KeyIndex::estimate_size() {
  constexpr std::int64_t sample = 1024;
  const auto hash =
      sql_.integer("SELECT key_hash FROM key_index ORDER BY key_hash LIMIT 1 OFFSET $1", {sample});
  const std::int64_t gap = std::max<std::int64_t>(hash.value_or(0) / sample, 1LL << 24U);
  return static_cast<std::size_t>(hash ? std::numeric_limits<std::int64_t>::max() / gap : sample);
}

bool KeyIndex::build_filter() {
  constexpr std::int64_t slice = 8192;
  if (!next_filter_) {
    if (filter_ && !filter_->is_full()) {
      return false;
    }
    next_filter_ = std::make_shared<KeyFilter>(2 * (estimate_size() + 2 * run_size_));
    add_run_to(next_filter_.get());
    read_through_ = -1;
  }
  std::int64_t count = 0;
  sql_.query("SELECT key_hash FROM key_index WHERE key_hash > $1 ORDER BY key_hash LIMIT $2",
             {read_through_, slice}, [&](const Row& row) {
               next_filter_->add(read_through_ = row.integer(0));
               ++count;
             });
  if (count < slice) {
    filter_ = std::move(next_filter_);
    is_filter_new_ = true;
  }
  return count == slice;
}

}  // namespace picket::ledger::sqlite
