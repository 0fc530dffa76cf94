#include "proxy/ledger/sqlite/snapshots.hpp"

#include "proxy/ledger/sqlite/format.hpp"
#include "proxy/ledger/sqlite/table_reader.hpp"

namespace picket::ledger::sqlite {

void SqliteSnapshots::read(Horizon horizon, const Use& use) {
  std::unique_ptr<Database> database = enter();
  try {
    if (!database) {
      database = std::make_unique<Database>(path_, vfs_);
      database->script("PRAGMA query_only = ON; PRAGMA temp_store = MEMORY");
    }
    database->execute("BEGIN");
    Header header = load_header(*database);
    header.clock = clock_();
    if (horizon == Horizon::ids) {  // later ones are in the journal, and come in their order
      header.last.operation =
          OperationId{database->integer("SELECT max(id) FROM operations").value_or(0)};
    }
    TableReader reader(*database, log_);
    use(reader, header);
    database->execute("COMMIT");
  } catch (const StoreError&) {
    database.reset();
    leave(nullptr);
    throw;
  }
  leave(std::move(database));
}

std::unique_ptr<Database> SqliteSnapshots::enter() {
  // An idle ledger makes no further try, but then its log does not grow either.
  constexpr std::chrono::milliseconds longest_pause(20);
  std::unique_lock lock(mutex_);
  has_changed_.wait_for(lock, longest_pause, [this] { return !is_checkpoint_due_; });
  if (!is_open_) {
    throw StoreError("it is being opened afresh");
  }
  ++under_way_;
  std::unique_ptr<Database> database;
  if (!idle_.empty()) {
    database = std::move(idle_.back());
    idle_.pop_back();
  }
  return database;
}

void SqliteSnapshots::leave(std::unique_ptr<Database> database) {
  const std::scoped_lock lock(mutex_);
  if (database) {
    idle_.push_back(std::move(database));
  }
  if (--under_way_ == 0 && !is_open_) {
    has_changed_.notify_all();
  }
}

bool SqliteSnapshots::between_snapshots(bool is_urgent, const std::function<void()>& checkpoint) {
  const std::scoped_lock lock(mutex_);
  is_checkpoint_due_ = under_way_ > 0 && is_urgent;
  if (under_way_ > 0) {
    return false;
  }
  has_changed_.notify_all();
  checkpoint();
  return true;
}

void SqliteSnapshots::close() {
  set_old_keys(nullptr);
  std::unique_lock lock(mutex_);
  is_open_ = is_checkpoint_due_ = false;
  has_changed_.wait(lock, [this] { return under_way_ == 0; });
  idle_.clear();
}

void SqliteSnapshots::open() {
  const std::scoped_lock lock(mutex_);
  is_open_ = true;
}

void SqliteSnapshots::set_old_keys(std::shared_ptr<const KeyFilter> filter) {
  const std::scoped_lock lock(filter_mutex_);
  old_keys_.swap(filter);
}

bool SqliteSnapshots::may_have_old_key(const Digest& key_hash) const {
  const std::scoped_lock lock(filter_mutex_);
  return old_keys_ && old_keys_->may_have(key_hash.brief());
}

}  // namespace picket::ledger::sqlite
