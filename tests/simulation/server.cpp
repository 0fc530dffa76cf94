#include "tests/simulation/server.hpp"

#include "proxy/ledger/sqlite/format.hpp"
#include "tests/simulation/connection.hpp"

namespace picket::simulation {
namespace {

constexpr const char* tables_path = "/shared.db";

std::string make_empty_tables() {
  test::Disk blank;
  {
    ledger::sqlite::Database database(tables_path, blank.name());
    database.script("PRAGMA page_size = 1024");
    ledger::sqlite::prepare_ledger(database);
    database.script(
        "CREATE TABLE nodes (id INTEGER PRIMARY KEY, seen_at INTEGER NOT NULL);"
        " CREATE INDEX operations_by_hash ON operations (key_hash); PRAGMA journal_mode = MEMORY");
  }
  return blank.content(tables_path);
}

/// Returns the disk's name.
const std::string& put_tables_on(test::Disk& disk) {
  static const std::string empty = make_empty_tables();
  disk.put(tables_path, empty);
  return disk.name();
}

}  // namespace

Statement::Statement(std::string_view text, std::span<const ledger::Value> row)
    : sql(text), values(row.begin(), row.end()) {
  for (ledger::Value& value : values) {
    if (auto* const blob = std::get_if<ledger::Blob>(&value)) {
      blob->bytes = bytes_.emplace_back(blob->bytes);
    } else if (auto* const view = std::get_if<std::string_view>(&value)) {
      *view = bytes_.emplace_back(*view);
    }
  }
}

Server::Server(World& world) : world_(world), tables_(tables_path, put_tables_on(disk_)) {
  // The server never crashes, so the rows can stay in one transaction, in SQLite's cache.
  tables_.script("PRAGMA journal_mode = MEMORY; PRAGMA temp_store = MEMORY; BEGIN");
}

std::unique_ptr<Link> Server::connect() { return std::make_unique<Connection>(world_, *this); }

std::pair<ledger::Loaded, Time> Server::peek(const FenceName& fence) {
  const Time now = header().clock;
  return {reader_.load({.fences = {fence}}, now), now};
}

void Server::read(Horizon horizon, const Use& use) {
  const Counters drawn{.operation = OperationId{last(Sequence::operation)},
                       .event = last(Sequence::event)};
  const Condition have_ended = [this, newest = SessionId{begun_}] {
    return sessions_.empty() || sessions_.begin()->first > newest;
  };
  if (horizon == Horizon::ids && world_.plant != Plant::no_horizon && !have_ended()) {
    world_.reach(Rare::horizon_wait);
    if (!world_.wait(lock_timeout, have_ended)) {
      throw ledger::StoreError(fmt::format("{} timeout of a list", Link::simulated));
    }
  }
  use(reader_, {header().clock, drawn, paused_until_});
}

SessionId Server::begin() { return sessions_.try_emplace(SessionId{++begun_}).first->first; }

void Server::select(SessionId session, const Statement& statement,
                    const ledger::Sql::EachRow& each_row) {
  apply(sessions_.at(session), [&] {
    tables_.run(statement.sql, statement.values, each_row);
    tables_.execute("ROLLBACK TO committed");
  });
}

void Server::write(SessionId session, std::shared_ptr<const Statement> statement) {
  sessions_.at(session).push_back(std::move(statement));
}

void Server::commit(SessionId session, const ledger::Header& header) {
  const Writes& writes = sessions_.at(session);
  if (!writes.empty()) {
    apply(writes, [] {});
    written_at_ = std::max(written_at_, header.clock);
  }
  paused_until_ = header.paused_until;
  end(session);
}

void Server::end(SessionId session) {
  sessions_.erase(session);
  locks.release(session);
}

ledger::Header Server::header() const {
  return {.clock = std::max(written_at_, world_.wall_clock()), .paused_until = paused_until_};
}

void Server::apply(const Writes& writes, const Action& then) {
  tables_.execute("SAVEPOINT committed");
  try {
    for (const auto& write : writes) {
      tables_.run(write->sql, write->values, nullptr);
    }
    then();
  } catch (const ledger::StoreError&) {
    tables_.script("ROLLBACK TO committed; RELEASE committed");
    throw;
  }
  tables_.execute("RELEASE committed");
}

}  // namespace picket::simulation
