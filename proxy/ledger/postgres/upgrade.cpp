// From format 1 to format.cpp's. No record is rewritten, and no step reads all operations, so a
// large ledger takes no longer than a small one.

#include "proxy/ledger/postgres/upgrade.hpp"

#include <fmt/core.h>

#include <chrono>
#include <optional>
#include <thread>

#include "policy/base/text.hpp"
#include "policy/state/liveness.hpp"
#include "proxy/ledger/postgres/format.hpp"
#include "proxy/ledger/postgres/locks.hpp"
#include "proxy/ledger/sqlite/format.hpp"
#include "proxy/ledger/sqlite/upgrade.hpp"

namespace picket::ledger::postgres {
namespace {

constexpr std::string_view additions = R"sql(
ALTER TABLE ledger ADD COLUMN move_id bigint;
CREATE TABLE further_fences (operation bigint, fence bytea, PRIMARY KEY (operation, fence));
ALTER TABLE further_fences ALTER fence SET STATISTICS 0;
CREATE INDEX further_fences_by_fence ON further_fences (fence, operation);
CREATE TABLE labels (
  subject bigint, name bigint, rank bigint, operation bigint,
  PRIMARY KEY (subject, name, rank, operation));
CREATE TABLE doubts (fence bytea, operation bigint, PRIMARY KEY (fence, operation));
ALTER TABLE fences ADD COLUMN rank bigint, ADD COLUMN ready_at bigint;
ALTER TABLE task_texts ADD COLUMN checkpoint bytea;
CREATE TABLE task_counts (
  pool bytea, node bigint, open bigint NOT NULL, claimed bigint NOT NULL,
  completed bigint NOT NULL, failed bigint NOT NULL, cancelled bigint NOT NULL,
  blocked bigint NOT NULL, PRIMARY KEY (pool, node));
CREATE TABLE landmarks (task bytea, operation bigint, PRIMARY KEY (task, operation));
ALTER TABLE nodes ADD COLUMN commits bigint NOT NULL DEFAULT 0,
  ADD COLUMN clock bigint NOT NULL DEFAULT 0)sql";

/// The latest heartbeat of a node that may be alive. Those in a dump were another database's.
std::optional<std::int64_t> latest_live_beat(Connection& connection) {
  return connection.integer(
      "SELECT seen_at FROM nodes, ledger WHERE table_id = $1"
      " AND seen_at + $2::bigint > extract(epoch FROM clock_timestamp()) * 1000"
      " ORDER BY seen_at DESC LIMIT 1",
      {table_id_of(connection), silence_until_death.count()});
}

void change_format(Connection& connection) {
  for (const std::string_view statement : split(additions, ';')) {
    connection.execute(statement);
  }
  sqlite::fill_new_tables(connection);
  create_sequences(connection, sqlite::load_header(connection).last);
  connection.execute(
      "ALTER TABLE ledger DROP last_token, DROP last_operation, DROP last_task, DROP last_event,"
      " DROP last_node");
  connection.execute("UPDATE ledger SET format = $1", {format_version});
}

}  // namespace

// A node of format 1 stops working at the upgrade, and could then not record its attempts. One that
// has stopped leaves its last heartbeat behind, so only a further one tells the two apart.
void upgrade(Connection& connection, const Log& log) {
  // Heartbeats can lie ahead of the clock, so the wait has a bound of its own.
  const auto deadline = std::chrono::steady_clock::now() + silence_until_death;
  for (std::optional<std::int64_t> first_seen;;) {
    begin_exclusive(connection);
    if (connection.integer("SELECT format FROM ledger") != 1) {
      connection.commit();
      return;
    }
    const std::optional<std::int64_t> beat = latest_live_beat(connection);
    if (first_seen && beat > first_seen) {
      throw StoreError(
          "it is in format 1, and an older picket is still using it; stop all older nodes,"
          " and then start this one, which upgrades the ledger");
    }
    if (!beat || std::chrono::steady_clock::now() >= deadline) {
      change_format(connection);
      connection.commit();
      log(fmt::format("upgraded the ledger to format {}", format_version));
      return;
    }
    connection.commit();  // a living node needs the lock to show itself
    if (!first_seen) {
      first_seen = beat;
      log(
          fmt::format("the ledger is in format 1; waiting to upgrade it until all older nodes have "
                      "been silent for {}",
                      format_duration(silence_until_death)));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
  }
}

}  // namespace picket::ledger::postgres
