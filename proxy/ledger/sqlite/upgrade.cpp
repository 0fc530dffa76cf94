// From format 1 to format.cpp's. No record is rewritten, and no step reads all operations, so a
// large ledger takes no longer than a small one.

#include "proxy/ledger/sqlite/upgrade.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <vector>

#include "policy/state/resolution.hpp"
#include "proxy/ledger/sqlite/format.hpp"
#include "proxy/ledger/sqlite/journal.hpp"
#include "proxy/ledger/sqlite/statements.hpp"
#include "proxy/ledger/store/codec.hpp"
#include "proxy/ledger/store/columns.hpp"

namespace picket::ledger::sqlite {
namespace {

constexpr std::string_view additions = R"sql(
ALTER TABLE ledger ADD COLUMN move_id INTEGER;
ALTER TABLE ledger ADD COLUMN moved_to INTEGER;
CREATE TABLE further_fences (
  operation INTEGER, fence TEXT, PRIMARY KEY (operation, fence)) WITHOUT ROWID;
CREATE INDEX further_fences_by_fence ON further_fences (fence, operation);
CREATE TABLE labels (
  subject INTEGER, name INTEGER, rank INTEGER, operation INTEGER,
  PRIMARY KEY (subject, name, rank, operation)) WITHOUT ROWID;
CREATE TABLE recent_labels (
  id INTEGER PRIMARY KEY, subject INTEGER, name INTEGER, rank INTEGER, operation INTEGER);
CREATE TABLE doubts (fence TEXT, operation INTEGER, PRIMARY KEY (fence, operation)) WITHOUT ROWID;
ALTER TABLE fences ADD COLUMN rank INTEGER;
ALTER TABLE fences ADD COLUMN ready_at INTEGER;
ALTER TABLE task_texts ADD COLUMN checkpoint TEXT;
CREATE TABLE task_counts (
  pool TEXT, node INTEGER, open INTEGER NOT NULL, claimed INTEGER NOT NULL,
  completed INTEGER NOT NULL, failed INTEGER NOT NULL, cancelled INTEGER NOT NULL,
  blocked INTEGER NOT NULL, PRIMARY KEY (pool, node)) WITHOUT ROWID;
CREATE TABLE landmarks (task TEXT, operation INTEGER, PRIMARY KEY (task, operation)) WITHOUT ROWID;
-- The length of a text is in characters, and that of a blob in bytes.
UPDATE task_texts SET payload = CAST(payload AS BLOB), result = CAST(result AS BLOB)
  WHERE length(payload) > 4096 AND length(payload) < length(CAST(payload AS BLOB))
  OR length(result) > 4096 AND length(result) < length(CAST(result AS BLOB));
)sql";

/// Format 1 has an operation's events under its first fence only.
std::vector<Event> events_for_further_fences(Sql& sql) {
  std::map<OperationId, std::vector<std::string>> further;
  sql.query(
      "SELECT operation, fence FROM further_fences ORDER BY operation, fence", {},
      [&](const Row& row) { further[OperationId{row.integer(0)}].emplace_back(row.bytes(1)); });
  std::vector<Event> events;
  const auto repeat = [&](const Row& row) {
    try {
      auto event = decode<Event>(row.bytes(0));
      for (const std::string& fence : further[event.operation]) {
        event.fence = fence;
        events.push_back(event);
      }
    } catch (const StoreError&) {
      return;  // a damaged event is named when a list meets it
    }
  };
  if (!further.empty()) {
    sql.query(
        "SELECT record FROM events WHERE kind IN ('unknown', 'late_answer', 'resolution')"
        " ORDER BY id",
        {}, repeat);
  }
  return events;
}

void list_doubts(Sql& sql) {
  std::vector<std::pair<FenceName, std::int64_t>> doubts;
  sql.query("SELECT record, id, fence FROM operations WHERE id IN (SELECT operation FROM holds)",
            {}, [&](const Row& row) {
              try {
                for (FenceName& fence : doubts_of(decode<Operation>(row.bytes(0)))) {
                  doubts.emplace_back(std::move(fence), row.integer(1));
                }
              } catch (const StoreError&) {  // a damaged one is in doubt too
                doubts.emplace_back(FenceName{std::string(row.bytes(2))}, row.integer(1));
              }
            });
  for (const auto& [fence, id] : doubts) {
    sql.execute(statement_for(Write::doubt), {fence.text, id});
  }
}

/// Lists each operation with an open attempt, and its events, under all of its fences.
void list_under_each_fence(Sql& sql) {
  // Names below ' ' are picket's own.
  sql.execute(
      "INSERT INTO further_fences SELECT DISTINCT operation, fence FROM holds WHERE fence >= ' '"
      " AND fence <> (SELECT fence FROM operations WHERE id = operation)");
  std::vector<Event> events = events_for_further_fences(sql);
  if (events.empty()) {
    return;
  }
  // This may be a backup, whose next ids have been issued. None has come near its microseconds.
  std::int64_t id = std::max(sql.integer("SELECT last_event FROM ledger").value_or(0),
                             sql.integer("SELECT clock * 1000 FROM ledger").value_or(0));
  for (Event& event : events) {
    event.id = ++id;
    sql.run("INSERT INTO events (id, kind, fence, record) VALUES ($1, $2, $3, $4)",
            columns(event, encode(event)), nullptr);
  }
  sql.execute("UPDATE ledger SET last_event = $1", {id});
}

}  // namespace

void fill_new_tables(Sql& sql) {
  list_under_each_fence(sql);
  list_doubts(sql);
  // Those that still drain leave the line when a claim first meets them.
  for (const std::string_view statement :
       {"UPDATE fences SET rank = 0, ready_at = (SELECT clock FROM ledger)"
        " WHERE state = 'open' AND pool IS NOT NULL",
        "INSERT INTO task_counts SELECT coalesce(pool, ''), 0,"
        " count(*) FILTER (WHERE state = 'open'), count(*) FILTER (WHERE state = 'claimed'),"
        " count(*) FILTER (WHERE state = 'completed'), count(*) FILTER (WHERE state = 'failed'),"
        " 0, 0 FROM fences WHERE state IS NOT NULL GROUP BY pool",
        "INSERT INTO landmarks SELECT DISTINCT fence, operation FROM holds"
        " WHERE (SELECT state FROM fences WHERE name = fence) IS NOT NULL",
        "CREATE INDEX tasks_by_wait ON fences (pool, ready_at) WHERE ready_at IS NOT NULL",
        "DROP INDEX tasks_in_line",
        "CREATE INDEX tasks_in_line ON fences (pool, rank, sequence) WHERE rank IS NOT NULL",
        "CREATE INDEX ready_tasks ON fences (pool, name, rank, sequence) WHERE rank IS NOT NULL"}) {
    sql.execute(statement);
  }
}

bool upgrade(Database& database) {
  if (database.integer("PRAGMA user_version") == format_version) {
    return false;
  }
  database.execute("BEGIN");
  Journal(database).apply();
  database.script(std::string(additions));
  fill_new_tables(database);
  database.script(fmt::format("PRAGMA user_version = {}; COMMIT", format_version));
  // So that the file says it too, and not only its log.
  database.execute("PRAGMA wal_checkpoint(TRUNCATE)");
  return true;
}

}  // namespace picket::ledger::sqlite
