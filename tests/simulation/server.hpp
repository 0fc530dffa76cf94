#pragma once

#include <array>
#include <list>
#include <map>
#include <memory>
#include <string>

#include "proxy/ledger/sqlite/database.hpp"
#include "tests/simulation/link.hpp"
#include "tests/simulation/locks.hpp"
#include "tests/simulation/shared_reader.hpp"
#include "tests/support/disk.hpp"

namespace picket::simulation {

/// A statement with its own copy of its values.
class Statement {
 public:
  Statement(std::string_view text, std::span<const ledger::Value> row);
  Statement(const Statement&) = delete;
  Statement& operator=(const Statement&) = delete;

  const std::string sql;
  std::vector<ledger::Value> values;

 private:
  std::list<std::string> bytes_;
};

/// The three of ledger::Counter, and those that the store keeps to itself.
enum class Sequence : std::uint8_t { token, operation, task, event, node };

/// What several nodes share: a model of PostgreSQL at READ COMMITTED. The committed rows are in a
/// SQLite database. An open transaction's writes are in a list, and are applied only for its own
/// reads, and at its commit.
class Server final : public Database, public ledger::Snapshots {
 public:
  static constexpr Duration idle_timeout = 5s;
  static constexpr Duration lock_timeout = 7s;

  explicit Server(World& world);

  std::unique_ptr<Link> connect() override;
  std::pair<ledger::Loaded, Time> peek(const FenceName& fence) override;
  void read(Horizon horizon, const Use& use) override;

  SessionId begin();
  void select(SessionId session, const Statement& statement, const ledger::Sql::EachRow& each_row);
  void write(SessionId session, std::shared_ptr<const Statement> statement);
  void commit(SessionId session, const ledger::Header& header);
  /// Drops its locks, and all that it has not committed.
  void end(SessionId session);

  ledger::Header header() const;
  /// The last value that it gave out. No rollback takes one back.
  std::int64_t& last(Sequence sequence) {
    return sequences_.at(static_cast<std::size_t>(sequence));
  }

  Locks locks;
  std::vector<ledger::Cluster::Hear> listeners;  // by node

 private:
  using Writes = std::vector<std::shared_ptr<const Statement>>;

  void apply(const Writes& writes, const Action& then);

  World& world_;
  test::Disk disk_;
  ledger::sqlite::Database tables_;
  ledger::DamageLog damage_log_;
  SharedReader reader_{tables_, damage_log_};
  std::map<SessionId, Writes> sessions_;
  std::uint64_t begun_ = 0;
  std::array<std::int64_t, 5> sequences_{};
  Time written_at_;
  Time paused_until_;
};

}  // namespace picket::simulation
