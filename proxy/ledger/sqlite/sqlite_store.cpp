#include "proxy/ledger/sqlite/sqlite_store.hpp"

#include <fmt/core.h>

#include <ctime>

#include "proxy/ledger/sqlite/backup_file.hpp"
#include "proxy/ledger/sqlite/format.hpp"
#include "proxy/ledger/sqlite/journal.hpp"
#include "proxy/ledger/sqlite/key_index.hpp"
#include "proxy/ledger/sqlite/recent_labels.hpp"
#include "proxy/ledger/sqlite/reserve.hpp"
#include "proxy/ledger/sqlite/snapshots.hpp"
#include "proxy/ledger/sqlite/table_reader.hpp"
#include "proxy/ledger/sqlite/upgrade.hpp"
#include "proxy/ledger/store/columns.hpp"

namespace picket::ledger::sqlite {
namespace {

/// Free pages are reused first, so a few are worth keeping, and more while operations arrive.
constexpr std::int64_t spare_pages = 256;
constexpr std::int64_t spare_pages_when_busy = 4096;
constexpr Duration quiet_time = std::chrono::seconds(2);

/// Writes wait for a checkpoint, so each is kept short. At the second size, snapshots wait too.
constexpr int checkpoint_pages = 1000;
constexpr int most_log_pages = 2000;
/// A checkpoint needs as much room again as the log has, so with less than this it comes sooner.
constexpr std::uint64_t ample_room = 64 * mib;

/// The one connection that writes, with what it keeps in memory. As a reader it sees all of that.
class Writer final : public TableReader {
 public:
  Writer(Database& database, std::size_t key_run_size, DamageLog& log)
      : TableReader(database, log),
        journal(database),
        keys(database, key_run_size),
        labels(database, key_run_size / 4) {}

  Sql& sql(Sees sees) override {
    if (sees == Sees::all) {
      journal.apply();
    }
    return TableReader::sql(sees);
  }

  void queue_labelled(std::vector<OperationId>& found, const LabelSearch& search) override {
    if (search.kind == LabelSearch::Kind::newest_at || has_label_below(search)) {
      TableReader::queue_labelled(found, search);
    }
    labels.amend(found, search);
  }

  Journal journal;
  KeyIndex keys;
  RecentLabels labels;

 private:
  /// Most such searches find nothing, and SQLite would first make a table to sort that in.
  bool has_label_below(const LabelSearch& search) {
    const auto [subject, name, rank, operation] =
        columns(Label{search.group, search.name, search.rank});
    return sql(Sees::tasks_and_events)
        .integer("SELECT 1 FROM labels WHERE subject = $1 AND name = $2 AND rank < $3 LIMIT 1",
                 {subject, name, rank})
        .has_value();
  }

  std::vector<std::int64_t> find_key(std::int64_t hash) override {
    return keys.add_recent(hash, keys.may_be_in_table(hash) ? TableReader::find_key(hash)
                                                            : std::vector<std::int64_t>());
  }

  bool find_operation(std::int64_t id, const Sql::EachRow& take) override {
    return journal.find_operation(id, take) || TableReader::find_operation(id, take);
  }

  void find_response(std::int64_t id, std::size_t most_bytes, const Sql::EachRow& take) override {
    if (!journal.find_response(id, take)) {
      TableReader::find_response(id, most_bytes, take);
    }
  }

  std::vector<Hold> find_holds(const FenceName& fence, Time now) override {
    std::vector<Hold> holds = TableReader::find_holds(fence, now);
    journal.amend(holds, fence, now);
    return holds;
  }
};

class SqliteStore final : public Store, Backups {
 public:
  explicit SqliteStore(Options options)
      : options_(std::move(options)), lock_(claim_file(options_.path, options_.takes_moved)) {
    connect();
    boot_time_ = std::max(options_.wall_clock(), header_.clock) - options_.boot_clock();
  }

  SqliteStore(const SqliteStore&) = delete;
  SqliteStore& operator=(const SqliteStore&) = delete;

  ~SqliteStore() override {
    snapshots_.close();
    if (writer_) {
      database_->checkpoint_on_close();
    }
  }

  Header begin() override {
    work_ahead();
    if (failure_) {
      throw StoreError(*failure_);
    }
    if (!database_->is_in_transaction()) {
      database_->execute("BEGIN");
    }
    shreds_ = false;
    return {now(), header_.last, header_.paused_until};
  }

  void work_ahead() override try {
    if (failure_ || database_->is_in_transaction()) {
      return;
    }
    checkpoint();
    if (writer_->journal.is_due()) {
      database_->execute("BEGIN");  // which the next commit ends
      writer_->journal.apply();
    }
  } catch (const StoreError& error) {
    failure_ = error.what();
  }

  Reader& reader() override { return *writer_; }
  Backups* backups() override { return this; }

  void write(Write kind, std::span<const Value> values) override {
    constexpr std::size_t hash_column = 5;
    const Row row{values};
    if (Journal::takes(kind)) {
      writer_->journal.add(kind, values);
    } else if (kind == Write::label) {
      writer_->labels.add(read_label(row));
    } else if (kind == Write::erased_label) {
      writer_->labels.remove(read_label(row));
    } else {
      const bool changes_journaled = kind == Write::erased_operation ||
                                     kind == Write::erased_response ||
                                     kind == Write::postponed_operation;
      Sql& tables = writer_->sql(changes_journaled ? Sees::all : Sees::tasks_and_events);
      if (kind == Write::erased_response && !shreds_) {
        free_long_body(row.integer(0));
      }
      tables.run(statement_for(kind), values, nullptr);
    }
    if (kind == Write::new_operation && !row.is_null(hash_column)) {
      writer_->keys.add(row.integer(hash_column), row.integer(0));
    } else if (kind == Write::erased_operation && !row.is_null(hash_column)) {
      writer_->keys.remove(row.integer(hash_column), row.integer(0));
    }
  }

  void publish() override { must_apply_ = true; }
  Snapshots& snapshots() override { return snapshots_; }

  Room room() override { return room_ = options_.vfs.empty() ? reserve_.check() : Room{}; }

  void commit(const Header& header) override {
    writer_->labels.advance();
    KeyIndex& keys = writer_->keys;
    const bool has_written = writer_->journal.has_written() || header.last != header_.last ||
                             header.paused_until != header_.paused_until;
    if (has_written) {
      keys.advance(number(header.last.operation));
      database_->run(
          "UPDATE ledger SET (clock, last_token, last_operation, last_task, last_event, last_node,"
          " paused_until) = ($1, $2, $3, $4, $5, $6, $7)",
          columns(header), nullptr);
    }
    // The journal keeps nothing about an old operation, so that a snapshot has its latest row.
    if (std::exchange(must_apply_, false) || writer_->journal.has_any_up_to(keys.last_old())) {
      writer_->journal.apply();
    }
    writer_->journal.store();
    database_->execute("COMMIT");
    if (header.last.operation != header_.last.operation) {
      busy_until_ = options_.boot_clock() + quiet_time;
    }
    header_ = header;
    if (auto filter = keys.take_new_filter()) {
      snapshots_.set_old_keys(std::move(filter));
    }
    if (copier_ && !copier_->advance()) {
      copier_.reset();
    }
  }

  Result<std::shared_ptr<Copy>> start_copy(const std::filesystem::path& folder) override try {
    if (!last_copy_.expired()) {
      return Error{"another backup is being made or downloaded"};
    }
    auto copy = std::make_shared<SealedCopy>();
    last_copy_ = copy;
    copier_ = std::make_unique<Copier>(*database_, folder, copy);
    return copy;
  } catch (const StoreError& error) {
    return Error{error.what()};
  }

  void reopen() override {
    snapshots_.close();
    failure_.reset();
    copier_.reset();
    writer_.reset();
    database_.reset();
    connect();
  }

  bool tidy() override {
    writer_->journal.wipe();
    writer_->keys.advance(number(header_.last.operation), 256);
    const bool is_building = writer_->keys.build_filter();
    const std::int64_t spare = room_.is_reserve                      ? 0
                               : options_.boot_clock() < busy_until_ ? spare_pages_when_busy
                                                                     : spare_pages;
    const bool has_waste = database_->integer("PRAGMA freelist_count") > spare;
    if (has_waste) {
      database_->execute("PRAGMA incremental_vacuum(128)");
    }
    must_shrink_ = (std::exchange(is_vacuuming_, has_waste) && !has_waste) || must_shrink_;
    return has_waste || is_building;
  }

  void shred() override { shreds_ = true; }

  // Deleting has overwritten the rows. Copies are left in the journal, in pages that were freed
  // without being overwritten, in the log, and in the cache, from where they could reach the log.
  bool scrub(Scrub& progress) override {
    if (progress.awaited_log) {
      return *progress.awaited_log < log_number_;
    }
    writer_->journal.apply_and_wipe();
    database_->execute("PRAGMA incremental_vacuum(512)");
    if (database_->integer("PRAGMA freelist_count") == 0) {
      progress.awaited_log = log_number_;
      must_shrink_ = must_drop_cache_ = true;
    }
    return false;
  }

 private:
  Time now() const { return boot_time_ + options_.boot_clock(); }

  /// Leaves the pages that hold only this body as they are. To overwrite them, expiry would need as
  /// much room in the log as the answers take, and on a full disk it has none.
  void free_long_body(std::int64_t operation) {
    constexpr std::int64_t page_bytes = 4096;
    if (database_->integer("SELECT length(body) FROM responses WHERE operation = $1", {operation}) >
        page_bytes) {
      database_->script("PRAGMA secure_delete = FAST");
      database_->execute("UPDATE responses SET body = x'' WHERE operation = $1", {operation});
      database_->script("PRAGMA secure_delete = ON");
    }
  }

  void empty_log() {
    const bool is_busy = database_->integer("PRAGMA wal_checkpoint(TRUNCATE)") != 0;
    if (!is_busy) {
      if (std::exchange(must_drop_cache_, false)) {
        database_->script("PRAGMA shrink_memory");
      }
      must_shrink_ = false;
      ++log_number_;
    }
  }

  void connect() {
    database_ = std::make_unique<Database>(options_.path, options_.vfs);
    prepare_ledger(*database_, options_.takes_moved);
    // After a failed sync, the kernel may show bytes that never reached the disk and never will.
    // Copying the log into the file writes them again.
    database_->execute("PRAGMA wal_checkpoint(TRUNCATE)");
    if (upgrade(*database_) && options_.log) {
      options_.log(fmt::format("upgraded the ledger to format {}", format_version));
    }
    header_ = load_header(*database_);
    Journal journal(*database_);
    database_->execute("BEGIN");
    journal.apply_and_wipe();
    database_->execute("COMMIT");
    writer_ = std::make_unique<Writer>(*database_, options_.key_run_size, damage_log_);
    snapshots_.open();
  }

  // The file shrinks only at a checkpoint, which an idle ledger would never reach.
  void checkpoint() {
    const int pages = database_->log_pages();
    if (must_shrink_) {
      snapshots_.between_snapshots(true, [this] { empty_log(); });
    } else if (pages >= (room_.bytes < ample_room ? checkpoint_pages / 4 : checkpoint_pages)) {
      snapshots_.between_snapshots(pages >= most_log_pages, [this] { database_->checkpoint(); });
    }
  }

  Options options_;
  net::File lock_;  // closed last: closing any descriptor of the file drops SQLite's own locks
  std::unique_ptr<Database> database_;
  DamageLog damage_log_;
  std::unique_ptr<Writer> writer_;
  SqliteSnapshots snapshots_{options_.path, options_.vfs, [this] { return now(); }, damage_log_};
  Reserve reserve_{options_.path};
  Room room_;
  std::unique_ptr<Copier> copier_;
  std::weak_ptr<Copy> last_copy_;       // each takes as much disk as the ledger
  std::optional<std::string> failure_;  // of the work that was done ahead
  Header header_;
  Time boot_time_;
  Duration busy_until_{};  // by the boot clock
  bool is_vacuuming_ = false;
  bool must_shrink_ = false;
  bool must_apply_ = false;
  bool must_drop_cache_ = false;
  bool shreds_ = false;
  std::int64_t log_number_ = 0;  // how often the log has been emptied
};

}  // namespace

std::unique_ptr<Store> open(Options options) {
  return std::make_unique<SqliteStore>(std::move(options));
}

}  // namespace picket::ledger::sqlite
