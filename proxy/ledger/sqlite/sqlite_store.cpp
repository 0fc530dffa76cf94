#include "proxy/ledger/sqlite/sqlite_store.hpp"

#include <fmt/core.h>

#include <ctime>

#include "proxy/ledger/sqlite/backup_file.hpp"
#include "proxy/ledger/sqlite/format.hpp"
#include "proxy/ledger/sqlite/journal.hpp"
#include "proxy/ledger/sqlite/key_index.hpp"
#include "proxy/ledger/sqlite/statements.hpp"
#include "proxy/ledger/sqlite/upgrade.hpp"
#include "proxy/ledger/store/columns.hpp"

namespace picket::ledger::sqlite {
namespace {

/// Free pages are reused first, so a few are worth keeping, and more while operations arrive.
constexpr std::int64_t spare_pages = 256;
constexpr std::int64_t spare_pages_when_busy = 4096;
constexpr Duration quiet_time = std::chrono::seconds(2);

/// One page of a list looks into so many buckets, which is about eight million operations.
constexpr int most_buckets = 16'384;

class SqliteStore final : public Store, StandardReader, Backups {
 public:
  explicit SqliteStore(Options options)
      : options_(std::move(options)), lock_(claim_file(options_.path, options_.takes_moved)) {
    connect();
    boot_time_ = std::max(options_.wall_clock(), header_.clock) - options_.boot_clock();
  }

  SqliteStore(const SqliteStore&) = delete;
  SqliteStore& operator=(const SqliteStore&) = delete;

  ~SqliteStore() override {
    if (keys_) {
      database_->checkpoint_on_close();
    }
  }

  Header begin() override {
    database_->execute("BEGIN");
    return {boot_time_ + options_.boot_clock(), header_.last, header_.paused_until};
  }

  Reader& reader() override { return *this; }
  Backups* backups() override { return this; }

  Loaded load(const Wanted& wanted, Time now) override {
    Loaded loaded;
    for (const FenceName& name : wanted.fences) {
      database_->query("SELECT record, name, state FROM fences WHERE name = $1", {name.text},
                       [&](const Row& row) { load_fence(row, loaded); });
      load_holds(name, now, loaded);
    }
    for (const Digest& key : wanted.keys) {
      for (const std::int64_t id : keys_->find(key.brief())) {
        if (find_operation(id, [&](const Row& row) { load_holder_of(key, row, loaded); })) {
          break;
        }
      }
    }
    for (const OperationId id : wanted.operations) {
      find_operation(number(id), [&](const Row& row) { load_operation(row, loaded); });
    }
    for (const OperationId id : wanted.responses) {
      const auto keep = [&](const Row& row) { load_response(row, loaded); };
      if (!journal_->find_response(number(id), keep)) {
        database_->query("SELECT * FROM responses WHERE operation = $1", {number(id)}, keep);
      }
    }
    return loaded;
  }

  void write(Write kind, std::span<const Value> values) override {
    constexpr std::size_t hash_column = 5;
    const Row row{values};
    if (Journal::takes(kind)) {
      journal_->add(kind, values);
    } else {
      const bool changes_journaled = kind == Write::erased_operation ||
                                     kind == Write::erased_response ||
                                     kind == Write::postponed_operation;
      sql(changes_journaled ? Sees::all : Sees::tasks_and_events)
          .run(statement_for(kind), values, nullptr);
    }
    if (kind == Write::new_operation && !row.is_null(hash_column)) {
      keys_->add(row.integer(hash_column), row.integer(0));
    } else if (kind == Write::erased_operation && !row.is_null(hash_column)) {
      keys_->remove(row.integer(hash_column), row.integer(0));
    }
  }

  Stretch<OperationId> scan_operations(NameColumn by, const NameRange& range, Cursor cursor,
                                       std::size_t limit) override {
    const std::string_view column = by == NameColumn::key ? "key" : "fence";
    const std::string source = fmt::format(
        "FROM operations INDEXED BY operations_by_{0} WHERE {0} IS NOT NULL AND id >> {1}", column,
        bucket_bits);
    const std::string next_bucket =
        in_order(fmt::format("SELECT id >> {0} {1} {{}}= $1 ORDER BY id >> {0} {{}} LIMIT 1",
                             bucket_bits, source),
                 cursor);
    const std::string in_bucket = in_order(
        fmt::format(
            "SELECT id {0} = $1 AND {1} >= $2 AND {1} < $3 AND +id {{}} $4 ORDER BY +id {{}}",
            source, column),
        cursor);
    const std::int64_t after = cursor.start();
    const std::int64_t step = cursor.is_newest_first ? -1 : 1;
    Sql& tables = sql(Sees::all);
    Stretch<OperationId> scan;
    auto bucket = tables.integer(next_bucket, {after >> bucket_bits});
    for (int seen = 0; bucket && seen < most_buckets && scan.items.size() < limit; ++seen) {
      tables.query(in_bucket, {*bucket, range.from, range.below, after},
                   [&](const Row& row) { scan.items.push_back(OperationId{row.integer(0)}); });
      scan.next =
          cursor.is_newest_first ? *bucket << bucket_bits : ((*bucket + 1) << bucket_bits) - 1;
      bucket = tables.integer(next_bucket, {*bucket + step});
    }
    if (!bucket) {
      scan.next.reset();
    }
    return scan;
  }

  Sql& sql(Sees sees) override {
    if (sees == Sees::all) {
      journal_->apply();
    }
    return *database_;
  }

  void commit(const Header& header) override {
    journal_->store();
    if (journal_->has_written() || header.differs_from(header_)) {
      keys_->advance(number(header.last.operation));
      database_->run(
          "UPDATE ledger SET (clock, last_token, last_operation, last_task, last_event, last_node,"
          " paused_until) = ($1, $2, $3, $4, $5, $6, $7)",
          columns(header), nullptr);
    }
    database_->execute("COMMIT");
    if (header.last.operation != header_.last.operation) {
      busy_until_ = options_.boot_clock() + quiet_time;
    }
    header_ = header;
    if (copier_ && !copier_->advance()) {
      copier_.reset();
    }
    // The file shrinks only at a checkpoint, which an idle ledger would never reach.
    if (std::exchange(has_vacuumed_, false)) {
      database_->execute("PRAGMA wal_checkpoint(TRUNCATE)");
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
    copier_.reset();
    keys_.reset();
    journal_.reset();
    database_.reset();
    connect();
  }

  bool tidy() override {
    journal_->wipe();
    keys_->advance(number(header_.last.operation), 256);
    const std::int64_t spare =
        options_.boot_clock() < busy_until_ ? spare_pages_when_busy : spare_pages;
    const bool has_waste = database_->integer("PRAGMA freelist_count") > spare;
    if (has_waste) {
      database_->execute("PRAGMA incremental_vacuum(128)");
    }
    has_vacuumed_ = std::exchange(is_vacuuming_, has_waste) && !has_waste;
    return has_waste;
  }

 private:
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
    journal_ = std::make_unique<Journal>(*database_);
    database_->execute("BEGIN");
    journal_->apply();
    journal_->wipe();
    database_->execute("COMMIT");
    keys_ = std::make_unique<KeyIndex>(*database_, options_.key_run_size);
  }

  void load_holds(const FenceName& fence, Time now, Loaded& loaded) {
    std::vector<Hold> holds;
    database_->query("SELECT * FROM holds WHERE fence = $1 AND held_until > $2",
                     {fence.text, ticks(now)},
                     [&](const Row& row) { holds.push_back(read_hold(row)); });
    journal_->amend(holds, fence, now);
    std::ranges::move(holds, std::back_inserter(loaded.holds));
  }

  bool find_operation(std::int64_t id, const Sql::EachRow& take) {
    bool is_found = journal_->find_operation(id, take);
    if (!is_found) {
      database_->query("SELECT record, id, key, fence FROM operations WHERE id = $1", {id},
                       [&](const Row& row) {
                         is_found = true;
                         take(row);
                       });
    }
    return is_found;
  }

  Options options_;
  net::File lock_;  // closed last: closing any descriptor of the file drops SQLite's own locks
  std::unique_ptr<Database> database_;
  std::unique_ptr<Journal> journal_;
  std::unique_ptr<KeyIndex> keys_;
  std::unique_ptr<Copier> copier_;
  std::weak_ptr<Copy> last_copy_;  // each takes as much disk as the ledger
  Header header_;
  Time boot_time_;
  Duration busy_until_{};  // by the boot clock
  bool is_vacuuming_ = false;
  bool has_vacuumed_ = false;
};

}  // namespace

std::unique_ptr<Store> open(Options options) {
  return std::make_unique<SqliteStore>(std::move(options));
}

}  // namespace picket::ledger::sqlite
