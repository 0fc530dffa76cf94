// The PostgreSQL ledger's format: the schema "picket". columns.hpp says what the columns hold, and
// codec.cpp what is in a record. This is format 2, and upgrade.cpp brings format 1 to it.
//
// An operation's row names its first fence. Any others are in further_fences. `ledger.move_id` is
// that of the `migrate` which has brought the ledger here, if one has.
//
// Each node adds its changes to rows of its own in `task_counts`, so that none waits for another,
// and a pool's counts are the sum. Those of a dead node move to the node 0.
//
// Events have no statistics: those of a young ledger, with one kind in it, would make the planner
// prefer the primary key for good.
//
// Counters are sequences with no cache, so that their values rise in the order of drawing. The
// ledger's version and clock are partly in `nodes`; see the store's `commit`.

#include "proxy/ledger/postgres/format.hpp"

#include <fmt/core.h>

#include "policy/base/text.hpp"
#include "proxy/ledger/postgres/locks.hpp"
#include "proxy/ledger/postgres/upgrade.hpp"
#include "proxy/ledger/store/store.hpp"

namespace picket::ledger::postgres {
namespace {

constexpr std::string_view tables = R"sql(
CREATE TABLE ledger (
  format bigint NOT NULL, clock bigint NOT NULL, paused_until bigint NOT NULL,
  version bigint NOT NULL, timeline bigint NOT NULL, table_id bigint NOT NULL,
  is_synchronous bigint NOT NULL, forked_at bigint NOT NULL, move_id bigint);
INSERT INTO ledger VALUES ({0}, 0, 0, 0, 0, 0, 0, 0, NULL);
CREATE TABLE nodes (
  id bigint PRIMARY KEY, seen_at bigint NOT NULL,
  commits bigint NOT NULL DEFAULT 0, clock bigint NOT NULL DEFAULT 0);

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
  record bytea NOT NULL, rank bigint, ready_at bigint)
  WITH (autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX tasks_by_due ON fences (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX tasks_by_state ON fences (state, name) WHERE state IS NOT NULL;
CREATE INDEX tasks_by_pool ON fences (pool, state, name) WHERE pool IS NOT NULL;
CREATE INDEX tasks_in_line ON fences (pool, rank, sequence) WHERE rank IS NOT NULL;
CREATE INDEX ready_tasks ON fences (pool, name, rank, sequence) WHERE rank IS NOT NULL;
CREATE INDEX tasks_by_wait ON fences (pool, ready_at) WHERE ready_at IS NOT NULL;
CREATE TABLE labels (
  subject bigint, name bigint, rank bigint, operation bigint,
  PRIMARY KEY (subject, name, rank, operation));
CREATE TABLE doubts (fence bytea, operation bigint, PRIMARY KEY (fence, operation));
CREATE TABLE task_texts (task bytea PRIMARY KEY, payload bytea, result bytea, checkpoint bytea);
CREATE TABLE task_counts (
  pool bytea, node bigint, open bigint NOT NULL, claimed bigint NOT NULL,
  completed bigint NOT NULL, failed bigint NOT NULL, cancelled bigint NOT NULL,
  blocked bigint NOT NULL, PRIMARY KEY (pool, node));
CREATE TABLE landmarks (task bytea, operation bigint, PRIMARY KEY (task, operation));
CREATE TABLE claim_receipts (key_hash bytea PRIMARY KEY, due_at bigint NOT NULL, record bytea NOT NULL);
CREATE INDEX claim_receipts_by_due ON claim_receipts (due_at);

CREATE TABLE findings (id bigint PRIMARY KEY, record bytea NOT NULL);
CREATE TABLE events (id bigint PRIMARY KEY, kind bytea NOT NULL, fence bytea, record bytea NOT NULL);
ALTER TABLE events ALTER kind SET STATISTICS 0, ALTER fence SET STATISTICS 0;
CREATE INDEX events_by_kind ON events (kind, id);
CREATE INDEX events_by_fence ON events (fence, id) WHERE fence IS NOT NULL)sql";

bool has(Connection& connection, std::string_view condition) {
  return connection.integer(fmt::format("SELECT EXISTS (SELECT FROM {})", condition)) == 1;
}

}  // namespace

void set_up_session(Connection& connection) {
  // Each statement is written for one index, and is planned once, perhaps while tables are empty.
  for (const std::string_view setting :
       {"search_path = picket", "lock_timeout = '7s'", "idle_in_transaction_session_timeout = '5s'",
        "client_min_messages = warning", "plan_cache_mode = force_generic_plan", "jit = off",
        "enable_seqscan = off", "enable_bitmapscan = off", "enable_hashjoin = off",
        "enable_mergejoin = off", "enable_sort = off", "enable_incremental_sort = off",
        "max_parallel_workers_per_gather = 0"}) {
    connection.execute(fmt::format("SET {}", setting));
  }
  connection.finish();
}

void create_sequences(Sql& sql, const Counters& last) {
  for (const std::string_view name : sequences) {
    sql.execute(fmt::format("CREATE SEQUENCE {} MINVALUE 0", name));
  }
  lift_sequences(sql, last);
}

void lift_sequences(Sql& sql, const Counters& floor) {
  const std::array values{number(floor.token), number(floor.operation), floor.task, floor.event,
                          static_cast<std::int64_t>(floor.node)};
  for (std::size_t index = 0; index < sequences.size(); ++index) {
    sql.execute(
        fmt::format("SELECT setval('{0}', greatest(last_value, $1)) FROM {0}", sequences.at(index)),
        {values.at(index)});
  }
}

std::int64_t timeline_of(Sql& sql) {
  return sql
      .integer("SELECT ('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::bigint")
      .value_or(0);
}

std::int64_t table_id_of(Connection& connection) {
  return connection
      .integer(
          "SELECT system_identifier # 'ledger'::regclass::oid::bigint FROM pg_control_system()")
      .value_or(0);
}

void prepare_ledger(Connection& connection, const Log& log) {
  set_up_session(connection);
  end_stalled_holders(connection);
  begin_exclusive(connection);
  if (!has(connection, "pg_namespace WHERE nspname = 'picket'")) {
    connection.execute("CREATE SCHEMA picket");
  }
  if (!has(connection, "pg_tables WHERE schemaname = 'picket'")) {
    const std::string script = fmt::format(tables, format_version, bucket_bits);
    for (const std::string_view statement : split(script, ';')) {
      connection.execute(statement);
    }
    create_sequences(connection, {});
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
