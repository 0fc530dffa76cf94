// The PostgreSQL ledger's format: the schema "picket". columns.hpp says what the columns hold, and
// codec.cpp what is in a record. This is format 2, and upgrade.cpp brings format 1 to it.
//
// An operation's row names its first fence. Any others are in further_fences. `ledger.move_id` is
// that of the `migrate` which has brought the ledger here, if one has.
//
// Events have no statistics: those of a young ledger, with one kind in it, would make the planner
// prefer the primary key for good.
//
// There is one lock, an advisory one, which each batch takes first and holds until its commit. So
// there is no order of locks to get wrong, and policy/ sees the ledger as it does on SQLite. A
// batch never waits for an upstream or a client, and a node that stalls inside one loses its
// connection.

#include "proxy/ledger/postgres/format.hpp"

#include <fmt/core.h>

#include "policy/base/text.hpp"
#include "proxy/ledger/postgres/upgrade.hpp"
#include "proxy/ledger/store/store.hpp"

namespace picket::ledger::postgres {
namespace {

constexpr std::int64_t lock_key = 0x504b4554;  // "PKET"

constexpr std::string_view tables = R"sql(
CREATE TABLE ledger (
  format bigint NOT NULL,
  clock bigint NOT NULL, last_token bigint NOT NULL, last_operation bigint NOT NULL,
  last_task bigint NOT NULL, last_event bigint NOT NULL, last_node bigint NOT NULL,
  paused_until bigint NOT NULL,
  version bigint NOT NULL, timeline bigint NOT NULL, table_id bigint NOT NULL,
  is_synchronous bigint NOT NULL, forked_at bigint NOT NULL, move_id bigint);
INSERT INTO ledger VALUES ({0}, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, NULL);
CREATE TABLE nodes (id bigint PRIMARY KEY, seen_at bigint NOT NULL);

CREATE TABLE operations (
  id bigint PRIMARY KEY, due_at bigint, probe_at bigint, state bytea NOT NULL,
  key_hash bytea, key bytea, fence bytea, record bytea NOT NULL)
  WITH (autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX operations_by_hash ON operations (key_hash, id) WHERE key_hash IS NOT NULL;
CREATE INDEX operations_by_state ON operations (state, id) WHERE state <> 'completed';
CREATE INDEX operations_by_due ON operations (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX operations_by_probe ON operations (probe_at) WHERE probe_at IS NOT NULL;
CREATE INDEX operations_by_key ON operations ((id >> {1}), key) WHERE key IS NOT NULL;
CREATE INDEX operations_by_fence ON operations ((id >> {1}), fence) WHERE fence IS NOT NULL;
CREATE TABLE further_fences (operation bigint, fence bytea, PRIMARY KEY (operation, fence));
ALTER TABLE further_fences ALTER fence SET STATISTICS 0;
CREATE INDEX further_fences_by_fence ON further_fences (fence, operation);

CREATE TABLE responses (operation bigint PRIMARY KEY, head bytea NOT NULL, body bytea NOT NULL);

CREATE TABLE holds (
  fence bytea, held_until bigint, operation bigint, token bigint,
  PRIMARY KEY (fence, held_until, operation, token));
CREATE TABLE fences (
  name bytea PRIMARY KEY, pool bytea, state bytea, sequence bigint, due_at bigint,
  record bytea NOT NULL)
  WITH (autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX tasks_by_due ON fences (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX tasks_by_state ON fences (state, name) WHERE state IS NOT NULL;
CREATE INDEX tasks_by_pool ON fences (pool, state, name) WHERE pool IS NOT NULL;
CREATE INDEX tasks_in_line ON fences (pool, sequence) WHERE pool IS NOT NULL AND state = 'open';
CREATE TABLE task_texts (task bytea PRIMARY KEY, payload bytea, result bytea);
CREATE TABLE claim_receipts (key_hash bytea PRIMARY KEY, due_at bigint NOT NULL, record bytea NOT NULL);
CREATE INDEX claim_receipts_by_due ON claim_receipts (due_at);

CREATE TABLE findings (id bigint PRIMARY KEY, record bytea NOT NULL);
CREATE TABLE events (id bigint PRIMARY KEY, kind bytea NOT NULL, fence bytea, record bytea NOT NULL);
ALTER TABLE events ALTER kind SET STATISTICS 0, ALTER fence SET STATISTICS 0;
CREATE INDEX events_by_kind ON events (kind, id);
CREATE INDEX events_by_fence ON events (fence, id) WHERE fence IS NOT NULL)sql";

void set_up_session(Connection& connection) {
  // Each statement is written for one index, and is planned once, perhaps while tables are empty.
  for (const std::string_view setting :
       {"search_path = picket", "lock_timeout = '7s'", "idle_in_transaction_session_timeout = '5s'",
        "client_min_messages = warning", "plan_cache_mode = force_generic_plan", "jit = off",
        "enable_seqscan = off", "enable_bitmapscan = off", "enable_hashjoin = off",
        "enable_mergejoin = off", "enable_sort = off", "max_parallel_workers_per_gather = 0"}) {
    connection.execute(fmt::format("SET {}", setting));
  }

  connection.finish();
}

/// A node that stopped in the middle of a message is not idle, so no timeout ends its transaction.
void end_stalled_holder(Connection& connection) {
  connection.execute(fmt::format(
      "SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)"
      " WHERE locktype = 'advisory' AND objid = {} AND granted AND usename = current_user"
      " AND datname = current_database() AND wait_event IN ('ClientRead', 'ClientWrite')"
      " AND state = 'active' AND state_change < clock_timestamp() - interval '5 seconds'",
      lock_key));
  connection.finish();
}

bool has(Connection& connection, std::string_view condition) {
  return connection.integer(fmt::format("SELECT EXISTS (SELECT FROM {})", condition)) == 1;
}

}  // namespace

void begin_exclusive(Connection& connection) {
  // Set for each transaction, so that it does not rest on what a pooler does with the session.
  static const std::string lock = fmt::format(
      "SELECT pg_advisory_xact_lock({}),"
      " CASE WHEN current_setting('synchronous_commit') <> 'remote_apply'"
      " THEN set_config('synchronous_commit', 'on', true) END",
      lock_key);
  connection.begin();
  connection.execute(lock);
}

std::int64_t table_id_of(Connection& connection) {
  return connection
      .integer(
          "SELECT system_identifier # 'ledger'::regclass::oid::bigint FROM pg_control_system()")
      .value_or(0);
}

void prepare_ledger(Connection& connection, const Log& log) {
  set_up_session(connection);
  end_stalled_holder(connection);
  begin_exclusive(connection);
  if (!has(connection, "pg_namespace WHERE nspname = 'picket'")) {
    connection.execute("CREATE SCHEMA picket");
  }
  if (!has(connection, "pg_tables WHERE schemaname = 'picket'")) {
    const std::string script = fmt::format(tables, format_version, bucket_bits);
    for (const std::string_view statement : split(script, ';')) {
      connection.execute(statement);
    }
  }
  if (!has(connection,
           "pg_attribute WHERE attrelid = to_regclass('picket.ledger') AND attname = 'format'")) {
    throw StoreError("the schema picket holds tables, but no picket ledger that this role can use");
  }
  const std::int64_t format = connection.integer("SELECT format FROM ledger").value_or(0);
  connection.commit();
  if (format == 1) {
    upgrade(connection, log);
  } else if (format != format_version) {
    throw StoreError(
        fmt::format("it is in format {}, from a newer picket; this one reads format {}", format,
                    format_version));
  }
}

}  // namespace picket::ledger::postgres
