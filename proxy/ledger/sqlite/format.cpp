// The SQLite ledger's format.
//
// A file is a ledger if its application_id is "PKET"; its user_version is the format version.
// columns.hpp says what the columns hold, and codec.cpp what is in a record. This is format 2, and
// upgrade.cpp brings format 1 to it.
//
// Two kinds of file hold a ledger, but must not be served: a backup, which ends in a seal, and one
// that `migrate` has moved. That has the application_id "PKMV", and its Move in the table `ledger`.
//
// An operation's row names its first fence. Any others are in further_fences. A task has a rank
// only while it is in its pool's line. `doubts` has what policy/state/resolution.hpp calls so.
// `task_counts` has the sums of `fences` by pool and group; the pool "" is none, and `node` is 0.
// policy/state/labels.hpp explains `labels`.
// `landmarks` says in which buckets of operations a task has writes.
//
// A commit costs as many page writes as it touches pages, and an index on random keys touches one
// for each write. So all that a write changes lies at the end of a table or an index:
//
//   - Operations, responses and holds go to the journal first. Their tables are whole only together
//     with it. See journal.hpp.
//   - Rows are in the order of their ids, and due_at rises with time.
//   - The indexes by key and by fence, which serve lists, start with the id's bucket. A search
//     looks into each bucket of 512 operations once.
//   - key_index, which admission uses, is written later and in sorted runs. See key_index.hpp.
//     So are the labels. See recent_labels.hpp.
//
// One connection does all writing and checkpointing, and other processes are locked out: SQLite
// before 3.51.3 can lose a commit when one connection writes while another checkpoints.

#include "proxy/ledger/sqlite/format.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <array>

#include "proxy/ledger/sqlite/backup_file.hpp"
#include "proxy/ledger/store/columns.hpp"

namespace picket::ledger::sqlite {
namespace {

constexpr std::int64_t application_id = 0x504b4554;
constexpr std::int64_t moved_application_id = 0x504b4d56;

constexpr std::string_view table_definitions = R"sql(
CREATE TABLE ledger (
  clock INTEGER NOT NULL, last_token INTEGER NOT NULL, last_operation INTEGER NOT NULL,
  last_task INTEGER NOT NULL, last_event INTEGER NOT NULL, last_node INTEGER NOT NULL,
  paused_until INTEGER NOT NULL, indexed_through INTEGER NOT NULL, journal_bytes INTEGER NOT NULL,
  move_id INTEGER, moved_to INTEGER);
INSERT INTO ledger VALUES (0, 0, 0, 0, 0, 0, 0, 0, 0, NULL, NULL);

CREATE TABLE journal (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);

CREATE TABLE operations (
  id INTEGER PRIMARY KEY, state TEXT NOT NULL, due_at INTEGER, probe_at INTEGER,
  key_hash INTEGER, key TEXT, fence TEXT, record BLOB NOT NULL);
CREATE INDEX operations_by_state ON operations (state) WHERE state <> 'completed';
CREATE INDEX operations_by_due ON operations (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX operations_by_probe ON operations (probe_at) WHERE probe_at IS NOT NULL;
CREATE INDEX operations_by_key ON operations (id >> {0}, key) WHERE key IS NOT NULL;
CREATE INDEX operations_by_fence ON operations (id >> {0}, fence) WHERE fence IS NOT NULL;

CREATE TABLE further_fences (
  operation INTEGER, fence TEXT, PRIMARY KEY (operation, fence)) WITHOUT ROWID;
CREATE INDEX further_fences_by_fence ON further_fences (fence, operation);

CREATE TABLE key_index (
  key_hash INTEGER, operation INTEGER, PRIMARY KEY (key_hash, operation)) WITHOUT ROWID;
CREATE TABLE key_removals (key_hash INTEGER NOT NULL, operation INTEGER NOT NULL);

CREATE TABLE responses (operation INTEGER PRIMARY KEY, head BLOB NOT NULL, body BLOB NOT NULL);

CREATE TABLE holds (
  fence TEXT, held_until INTEGER, operation INTEGER, token INTEGER,
  PRIMARY KEY (fence, held_until, operation, token)) WITHOUT ROWID;

CREATE TABLE fences (
  name TEXT PRIMARY KEY, pool TEXT, state TEXT, sequence INTEGER, due_at INTEGER,
  record BLOB NOT NULL, rank INTEGER, ready_at INTEGER) WITHOUT ROWID;
CREATE INDEX tasks_by_due ON fences (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX tasks_by_state ON fences (state) WHERE state IS NOT NULL;
CREATE INDEX tasks_by_pool ON fences (pool, state) WHERE pool IS NOT NULL;
CREATE INDEX tasks_in_line ON fences (pool, rank, sequence) WHERE rank IS NOT NULL;
CREATE INDEX ready_tasks ON fences (pool, name, rank, sequence) WHERE rank IS NOT NULL;
CREATE INDEX tasks_by_wait ON fences (pool, ready_at) WHERE ready_at IS NOT NULL;

CREATE TABLE labels (
  subject INTEGER, name INTEGER, rank INTEGER, operation INTEGER,
  PRIMARY KEY (subject, name, rank, operation)) WITHOUT ROWID;
CREATE TABLE recent_labels (
  id INTEGER PRIMARY KEY, subject INTEGER, name INTEGER, rank INTEGER, operation INTEGER);
CREATE TABLE doubts (fence TEXT, operation INTEGER, PRIMARY KEY (fence, operation)) WITHOUT ROWID;

CREATE TABLE task_texts (task TEXT PRIMARY KEY, payload TEXT, result TEXT, checkpoint TEXT);
CREATE TABLE task_counts (
  pool TEXT, node INTEGER, open INTEGER NOT NULL, claimed INTEGER NOT NULL,
  completed INTEGER NOT NULL, failed INTEGER NOT NULL, cancelled INTEGER NOT NULL,
  blocked INTEGER NOT NULL, PRIMARY KEY (pool, node)) WITHOUT ROWID;
CREATE TABLE landmarks (task TEXT, operation INTEGER, PRIMARY KEY (task, operation)) WITHOUT ROWID;

CREATE TABLE claim_receipts (key_hash BLOB PRIMARY KEY, due_at INTEGER NOT NULL, record BLOB NOT NULL);
CREATE INDEX claim_receipts_by_due ON claim_receipts (due_at);

CREATE TABLE findings (id INTEGER PRIMARY KEY, record BLOB NOT NULL);

CREATE TABLE events (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, fence TEXT, record BLOB NOT NULL);
CREATE INDEX events_by_kind ON events (kind);
CREATE INDEX events_by_fence ON events (fence) WHERE fence IS NOT NULL;
)sql";

void check_identity(std::int64_t application, std::int64_t version, bool takes_moved) {
  if (application == moved_application_id && !takes_moved) {
    throw StoreError(
        "`picket migrate` has moved it to PostgreSQL: serve from there. If that command did not "
        "finish, run it again");
  }
  if ((application != application_id && application != moved_application_id) || version < 1) {
    throw StoreError("the file is not a picket ledger");
  }
  if (version > format_version) {
    throw StoreError(
        fmt::format("the file is in format {}, from a newer picket; this one reads format {}",
                    version, format_version));
  }
}

/// Reads the file's header without SQLite, which would recover another program's rollback journal.
void check_header(const net::File& file, const std::filesystem::path& path, bool takes_moved) {
  std::array<char, 100> header{};
  const ssize_t size = ::pread(file.get(), header.data(), header.size(), 0);
  if (size < 0) {
    throw StoreError(net::last_error());
  }
  const std::string_view bytes(header.data(), header.size());
  // A power cut during the first start can store later pages only. The rollback journal takes them
  // back.
  const bool is_unborn =
      header == decltype(header){} && ::access((path.string() + "-journal").c_str(), F_OK) == 0;
  if (size > 0 && !is_unborn) {
    check_identity(bytes.starts_with("SQLite format 3") ? from_big_endian(bytes.substr(68, 4)) : 0,
                   from_big_endian(bytes.substr(60, 4)), takes_moved);
  }
}

}  // namespace

net::File claim_file(const std::filesystem::path& path, bool takes_moved) {
  // Responses are in it, so it is for its owner only. SQLite gives its log the same mode.
  net::File file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) {
    throw StoreError(net::last_error());
  }
  if (!S_ISREG(status.st_mode)) {
    throw StoreError("it is not a regular file");
  }
  if (::flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    throw StoreError(errno == EWOULDBLOCK
                         ? "another picket is using it; nodes can share only a PostgreSQL ledger"
                         : net::last_error());
  }
  check_header(file, path, takes_moved);
  if (has_seal(file)) {
    throw StoreError(
        "it is a backup, which would issue old tokens again; make a ledger of it with `picket "
        "restore FILE --ledger PATH`");
  }
  return file;
}

void prepare_ledger(Database& database, bool takes_moved) {
  // With NORMAL, a power loss could take back a commit. fullfsync is for macOS.
  database.script("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON");
  if (database.integer("PRAGMA page_count") == 0) {
    // Before there is a log, so that the file itself says from the start what it is.
    database.script(
        fmt::format("BEGIN; PRAGMA auto_vacuum = INCREMENTAL;"
                    " PRAGMA application_id = {}; PRAGMA user_version = {}; {} COMMIT",
                    application_id, format_version, fmt::format(table_definitions, bucket_bits)));
  }
  check_identity(database.integer("PRAGMA application_id").value_or(0),
                 database.integer("PRAGMA user_version").value_or(0), takes_moved);
  bool has_log = false;
  database.query("PRAGMA journal_mode = WAL", {},
                 [&](const Row& row) { has_log = row.bytes(0) == "wal"; });
  if (!has_log) {
    throw StoreError("SQLite cannot keep a write-ahead log here");
  }
  database.script(
      "PRAGMA cache_size = -32768;"
      " PRAGMA journal_size_limit = 8388608; PRAGMA secure_delete = ON;"
      " PRAGMA temp_store = MEMORY");
}

std::optional<Move> load_move(Sql& sql) {
  std::optional<Move> move;
  sql.query("SELECT move_id, moved_to FROM ledger WHERE move_id IS NOT NULL", {},
            [&](const Row& row) { move = {row.integer(0), row.integer(1)}; });
  return move;
}

void store_move(Sql& sql, const std::optional<Move>& move) {
  sql.execute(
      fmt::format("PRAGMA application_id = {}", move ? moved_application_id : application_id));
  sql.execute("UPDATE ledger SET move_id = $1, moved_to = $2",
              {move ? Value(move->id) : Value(), move ? Value(move->target) : Value()});
}

Header load_header(Sql& sql) {
  Header header;
  sql.query(
      "SELECT clock, last_token, last_operation, last_task, last_event, last_node, paused_until"
      " FROM ledger",
      {}, [&](const Row& row) { header = read_header(row); });
  return header;
}

}  // namespace picket::ledger::sqlite
