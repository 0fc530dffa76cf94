// From format 1 to format.cpp's. No record is rewritten, and no step reads all operations, so a
// large ledger takes no longer than a small one.

#include "proxy/ledger/sqlite/upgrade.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <vector>

#include "proxy/ledger/sqlite/format.hpp"
#include "proxy/ledger/sqlite/journal.hpp"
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
        "SELECT record FROM events WHERE kind IN ('unknown', 'late_answer', 'resolution') ORDER BY "
        "id",
        {}, repeat);
  }
  return events;
}

}  // namespace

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

bool upgrade(Database& database) {
  if (database.integer("PRAGMA user_version") == format_version) {
    return false;
  }
  database.execute("BEGIN");
  Journal(database).apply();
  database.script(std::string(additions));
  list_under_each_fence(database);
  database.script(fmt::format("PRAGMA user_version = {}; COMMIT", format_version));
  // So that the file says it too, and not only its log.
  database.execute("PRAGMA wal_checkpoint(TRUNCATE)");
  return true;
}

}  // namespace picket::ledger::sqlite
