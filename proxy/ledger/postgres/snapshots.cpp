#include "proxy/ledger/postgres/snapshots.hpp"

#include "proxy/ledger/postgres/format.hpp"
#include "proxy/ledger/postgres/locks.hpp"
#include "proxy/ledger/postgres/reader.hpp"

namespace picket::ledger::postgres {

void PostgresSnapshots::read(Horizon horizon, const Use& use) {
  Session session = take_session();
  Connection& connection = *session.connection;
  const Header header = begin(connection, horizon);
  PostgresReader reader([&]() -> Sql& { return connection; }, log_);
  use(reader, header);
  connection.commit();
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(session));
}

PostgresSnapshots::Session PostgresSnapshots::take_session() {
  const int backend = store_.backend;
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(idle_, [&](const Session& session) {
      return session.store_backend != backend || !session.connection->is_quiet();
    });
    if (!idle_.empty()) {
      Session session = std::move(idle_.back());
      idle_.pop_back();
      return session;
    }
  }
  for (std::size_t skipped = 0; skipped < count_hosts(options_.url); ++skipped) {
    auto connection = std::make_unique<Connection>(connect(options_.url, skipped));
    set_up_session(*connection);
    if (timeline_of(*connection) == store_.timeline) {
      return {std::move(connection), backend};
    }
  }
  throw StoreError("the server that takes writes is not the one that this node has used");
}

// Ids are committed out of their order. But a transaction draws them only while it has its turn's
// lock, so all that were drawn before the wait have been committed, or given up, after it.
Header PostgresSnapshots::begin(Connection& connection, Horizon horizon) const {
  Header header;
  if (horizon == Horizon::ids) {
    connection.begin();
    connection.run(
        "SELECT operation_ids.last_value, event_ids.last_value FROM operation_ids, event_ids", {},
        [&](const Row& row) {
          header.last.operation = OperationId{row.integer(0)};
          header.last.event = row.integer(1);
        });
    wait_for_transactions(connection);
    connection.execute("COMMIT");
  }
  connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
  connection.query(
      "SELECT greatest(clock, (SELECT max(clock) FROM nodes)),"
      " (extract(epoch FROM clock_timestamp()) * 1000)::bigint, paused_until FROM ledger",
      {}, [&](const Row& row) {
        header.clock = std::max(from_ticks(row.integer(0)),
                                options_.clock ? options_.clock() : from_ticks(row.integer(1)));
        header.paused_until = from_ticks(row.integer(2));
      });
  return header;
}

}  // namespace picket::ledger::postgres
