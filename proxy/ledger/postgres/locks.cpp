#include "proxy/ledger/postgres/locks.hpp"

#include <fmt/core.h>

namespace picket::ledger::postgres {
namespace {

constexpr std::int64_t ledger_lock = 0x504b4554;  // "PKET"
constexpr std::int64_t first_turn = ledger_lock + 1;
constexpr std::int64_t turns = 16;

void begin(Connection& connection, std::string_view mode, NodeId node) {
  connection.begin();
  // Set for each transaction, so that it does not rest on what a pooler does with the session.
  connection.execute(
      fmt::format("SELECT pg_advisory_xact_lock{}($1), pg_advisory_xact_lock_shared($2),"
                  " CASE WHEN current_setting('synchronous_commit') <> 'remote_apply'"
                  " THEN set_config('synchronous_commit', 'on', true) END",
                  mode),
      {ledger_lock, first_turn + static_cast<std::int64_t>(node) % turns});
}

Arrays arrays_of(std::span<const Lock> locks) {
  Arrays arrays("ii");
  for (const Lock lock : locks) {
    arrays.add({static_cast<std::int64_t>(lock.name), std::int64_t{lock.is_exclusive}});
  }
  return arrays;
}

/// An expression that takes the lock `name` with the function, or with its shared twin.
std::string taking(std::string_view function) {
  return fmt::format("CASE WHEN is_exclusive = 1 THEN {0}{1} ELSE {0}_shared{1} END", function,
                     "((name >> 32)::int, (name << 32 >> 32)::int)");
}

}  // namespace

void begin_exclusive(Connection& connection, NodeId node) { begin(connection, "", node); }

void begin_shared(Connection& connection, NodeId node, std::span<const Lock> locks) {
  static const std::string statement = "SELECT count(" + taking("pg_advisory_xact_lock") +
                                       ") FROM {} AS wanted (name, is_exclusive)";
  begin(connection, "_shared", node);
  arrays_of(locks).run(connection, statement);
}

void try_lock(Sql& sql, std::span<const Lock> locks, std::vector<Topic>& busy) {
  static const std::string statement =
      "SELECT name FROM {} AS wanted (name, is_exclusive) WHERE NOT " +
      taking("pg_try_advisory_xact_lock");
  arrays_of(locks).run(sql, statement, [&busy](const Row& row) {
    busy.push_back(Topic{static_cast<std::uint64_t>(row.integer(0))});
  });
}

void wait_for_transactions(Sql& sql) {
  sql.execute(
      "SELECT pg_advisory_lock(turn), pg_advisory_unlock(turn)"
      " FROM generate_series($1::bigint, $2::bigint) AS turn",
      {first_turn, first_turn + turns - 1});
}

void end_stalled_holders(Connection& connection) {
  connection.execute(fmt::format(
      "SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)"
      " WHERE locktype = 'advisory' AND objid = {} AND granted AND usename = current_user"
      " AND datname = current_database() AND wait_event IN ('ClientRead', 'ClientWrite')"
      " AND state = 'active' AND state_change < clock_timestamp() - interval '5 seconds'",
      ledger_lock));
  connection.finish();
}

}  // namespace picket::ledger::postgres
