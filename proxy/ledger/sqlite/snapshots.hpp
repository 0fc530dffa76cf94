#pragma once

#include <condition_variable>
#include <mutex>

#include "proxy/ledger/sqlite/database.hpp"
#include "proxy/ledger/sqlite/key_filter.hpp"
#include "proxy/ledger/store/store.hpp"

namespace picket::ledger::sqlite {

/// The connections that only read. They neither write nor checkpoint.
class SqliteSnapshots final : public Snapshots {
 public:
  SqliteSnapshots(std::filesystem::path path, std::string vfs, std::function<Time()> clock,
                  DamageLog& log)
      : path_(std::move(path)), vfs_(std::move(vfs)), clock_(std::move(clock)), log_(log) {}

  void read(Horizon horizon, const Use& use) override;
  bool may_have_old_key(const Digest& key_hash) const override;

  // The rest is for the ledger's thread.

  void set_old_keys(std::shared_ptr<const KeyFilter> filter);

  /// A snapshot keeps the log from being reused. So this calls `checkpoint` only if there is none,
  /// and starts none meanwhile. If it is urgent, new ones wait a moment for its next try.
  bool between_snapshots(bool is_urgent, const std::function<void()>& checkpoint);

  /// Waits for those under way, and closes their connections. Until `open`, reads fail.
  void close();
  void open();

 private:
  std::unique_ptr<Database> enter();
  void leave(std::unique_ptr<Database> database);

  std::filesystem::path path_;
  std::string vfs_;
  std::function<Time()> clock_;
  DamageLog& log_;

  std::mutex mutex_;
  std::condition_variable has_changed_;
  std::vector<std::unique_ptr<Database>> idle_;  // one for each thread that reads
  int under_way_ = 0;
  bool is_open_ = false;
  bool is_checkpoint_due_ = false;

  mutable std::mutex filter_mutex_;  // event loops take it, so it is never held across I/O
  std::shared_ptr<const KeyFilter> old_keys_;
};

}  // namespace picket::ledger::sqlite
