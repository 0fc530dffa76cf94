#include "proxy/ledger/sqlite/restore.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include "policy/state/restore.hpp"
#include "proxy/ledger/engine/upkeep.hpp"
#include "proxy/ledger/sqlite/backup_file.hpp"
#include "proxy/ledger/sqlite/format.hpp"
#include "proxy/ledger/sqlite/sqlite_store.hpp"

namespace picket::ledger::sqlite {
namespace {

namespace fs = std::filesystem;

fs::path log_of(const fs::path& ledger) { return ledger.string() + "-wal"; }

net::File lock(const fs::path& path) {
  net::File file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file || ::flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    throw StoreError(
        fmt::format("{}: {}", quote(path.string()),
                    errno == EWOULDBLOCK ? "a picket is using it" : net::last_error()));
  }
  return file;
}

/// A file beside the ledger, which is removed unless it has been renamed.
struct Draft {
  explicit Draft(const fs::path& ledger) : path(ledger.string() + ".restoring") { remove(); }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { remove(); }

  void remove() const {
    ::unlink(path.c_str());
    ::unlink(log_of(path).c_str());
  }

  fs::path path;
};

void copy_privately(const fs::path& from, const fs::path& to) {
  fs::copy_file(from, to);
  fs::permissions(to, fs::perms::owner_read | fs::perms::owner_write);
}

/// Moves the old ledger's log into it, and reads its counters. Often it is too damaged for either.
Counters close_old_ledger(const fs::path& path) try {
  Database database(path);
  const Header header = load_header(database);
  database.checkpoint_on_close();
  return header.last;
} catch (const StoreError&) {
  return {};
}

void check_integrity(Sql& sql) {
  sql.query("PRAGMA integrity_check(1)", {}, [](const Row& row) {
    if (row.bytes(0) != "ok") {
      throw StoreError(fmt::format("it is damaged: {}", row.bytes(0)));
    }
  });
}

fs::path keep_old_ledger(const fs::path& ledger) {
  for (int number = 1;; ++number) {
    fs::path kept = fmt::format("{}.replaced-{}", ledger.string(), number);
    if (fs::exists(kept) || fs::exists(log_of(kept))) {
      continue;
    }
    // A link, so that there is no moment with no ledger, in which a node would make an empty one.
    if (fs::exists(ledger)) {
      fs::create_hard_link(ledger, kept);
    }
    if (fs::exists(log_of(ledger))) {
      fs::rename(log_of(ledger), log_of(kept));
    }
    return kept;
  }
}

}  // namespace

Restored restore(const fs::path& backup, const fs::path& place) {
  const fs::path ledger = fs::weakly_canonical(place);
  const bool has_old = fs::exists(ledger);
  if (has_old && fs::exists(backup) && fs::equivalent(backup, ledger)) {
    throw StoreError("the backup and the ledger are the same file");
  }
  const net::File ledger_lock = has_old ? lock(ledger) : net::File();
  const net::File backup_lock = lock(backup);
  const std::uint64_t size = check_seal(backup_lock);

  const Draft draft(ledger);
  copy_privately(backup, draft.path);
  fs::resize_file(draft.path, size);
  if (size == fs::file_size(backup) && fs::exists(log_of(backup))) {
    copy_privately(log_of(backup), log_of(draft.path));
  }

  Restored restored;
  {
    const auto store = open({.path = draft.path, .takes_moved = true});
    Transaction transaction(*store, Limits{}.keep_finished);
    transaction.begin();
    Sql& sql = transaction.reader().sql(Sees::all);
    check_integrity(sql);
    store_move(sql, std::nullopt);
    restored.last_commit = load_header(sql).clock;
    restored.open_operations =
        sql.integer("SELECT count(*) FROM operations WHERE state IN ('in_flight', 'unknown')")
            .value_or(0);
    Context& context = transaction.context;
    context.last = jump(context.last, has_old ? close_old_ledger(ledger) : Counters{}, context.now);
    restored.ended_leases =
        start_over(transaction, "restored from a backup of " + format_time(restored.last_commit));
    transaction.commit();
  }
  if (const net::File file = lock(draft.path);
      fs::exists(log_of(draft.path)) || ::fsync(file.get()) != 0) {
    throw StoreError("the restored ledger could not be written out; is the disk full?");
  }

  if (has_old || fs::exists(log_of(ledger))) {
    restored.replaced = keep_old_ledger(ledger);
  }
  fs::rename(draft.path, ledger);
  sync_folder_of(ledger);
  return restored;
}

}  // namespace picket::ledger::sqlite
