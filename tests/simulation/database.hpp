// The ledger's storage: the real SQLite store on a simulated disk. Several nodes use it in turn,
// through links that behave as the PostgreSQL store does.
#pragma once

#include <memory>
#include <vector>

#include "proxy/ledger/sqlite/database.hpp"
#include "proxy/ledger/sqlite/format.hpp"
#include "proxy/ledger/sqlite/sqlite_store.hpp"
#include "tests/simulation/world.hpp"
#include "tests/support/disk.hpp"
#include "tests/support/writes.hpp"

namespace picket::simulation {

class Database {
 public:
  Database(World& world, const std::filesystem::path& folder)
      : world_(world), path_(folder / "ledger.db") {
    static const std::string empty = make_empty_ledger();
    disk.put(path_, empty);
    disk.ignores_sync = world.plant == Plant::no_sync;
  }

  ledger::Store& store() {
    if (!store_) {
      store_ = ledger::sqlite::open({.path = path_,
                                     .wall_clock = [this] { return wall_clock(); },
                                     .boot_clock = [this] { return world_.now(); },
                                     .vfs = disk.name(),
                                     .key_run_size = 8});
    }
    return *store_;
  }

  /// With its only node.
  void crash() {
    using Unsynced = test::Disk::Unsynced;
    disk.switch_off();
    store_.reset();
    disk.repair();
    // Without syncs, scrambling would wreck the file, and be caught too easily.
    const Unsynced worst = disk.ignores_sync ? Unsynced::dropped : Unsynced::scrambled;
    const Unsynced fate = world_.pick({Unsynced::kept, Unsynced::dropped, worst});
    disk.switch_on(fate, world_.below(UINT32_MAX));
  }

  Time wall_clock() const { return test::start_time + world_.wall_clock(); }

  test::Disk disk;
  Time clock;       // of the latest transaction
  Time written_at;  // of the latest that changed anything
  int version = 0;  // how many have
  std::vector<ledger::Cluster::Hear> listeners;

 private:
  /// Small pages make a commit cheap.
  static std::string make_empty_ledger() {
    test::Disk blank;
    {
      ledger::sqlite::Database database("/ledger.db", blank.name());
      database.script("PRAGMA page_size = 1024");
      ledger::sqlite::prepare_ledger(database);
      database.script("CREATE TABLE nodes (id INTEGER PRIMARY KEY, seen_at INTEGER NOT NULL)");
      database.checkpoint_on_close();
    }
    return blank.content("/ledger.db");
  }

  World& world_;
  std::filesystem::path path_;
  std::unique_ptr<ledger::Store> store_;
};

/// What is wrong between a node and the database.
struct LinkFaults {
  Duration cut_until{};
  bool fails_next_commit = false;
};

class Link final : public ledger::Store, ledger::Cluster {
 public:
  /// In the message of each failure that the simulator itself causes.
  static constexpr std::string_view simulated = "simulated";

  Link(World& world, Database& database, std::size_t node, LinkFaults& faults)
      : world_(world), database_(database), node_(node), faults_(faults) {}

  ledger::Cluster* cluster() override { return is_shared() ? this : nullptr; }

  ledger::Header begin() override {
    check_connection();
    notifications_.clear();
    reached_.clear();
    has_written_ = false;
    header_ = database_.store().begin();
    if (is_shared()) {
      header_.clock = std::max(database_.written_at, database_.wall_clock());
      header_.is_changed_by_others = seen_version_ != database_.version;
    }
    database_.clock = header_.clock;
    return header_;
  }

  void commit(const ledger::Header& header) override {
    const bool has_written = has_written_ || header.differs_from(header_);
    const bool fails = has_written && std::exchange(faults_.fails_next_commit, false);
    if (fails && world_.chance(50)) {
      world_.reach(Rare::lost_commit);
      if (is_shared()) {
        database_.store().reopen();  // the server rolls back
      }
      fail("loss of a commit");
    }
    database_.store().commit(header);
    if (has_written) {
      database_.written_at = header.clock;
      ++database_.version;
    }
    publish();
    if (fails) {
      world_.reach(Rare::unconfirmed_commit);
      fail("loss of a commit's confirmation");
    }
    seen_version_ = database_.version;
  }

  void reopen() override {
    check_connection();
    if (!is_shared()) {
      database_.store().reopen();
    }
  }

  void write(ledger::Write kind, std::span<const ledger::Value> row) override {
    if (kind == ledger::Write::event) {
      notice(ledger::decode<Event>(ledger::bytes_of(row.back())));
    }
    has_written_ = true;
    database_.store().write(kind, row);
  }

  ledger::Reader& reader() override { return database_.store().reader(); }
  bool tidy() override { return database_.store().tidy(); }

  void beat(NodeId node, Time now) override {
    has_written_ = true;
    sql().execute("INSERT OR REPLACE INTO nodes VALUES ($1, $2)",
                  {static_cast<std::int64_t>(node), ledger::ticks(now)});
  }

  std::vector<std::pair<NodeId, Time>> last_beats() override {
    std::vector<std::pair<NodeId, Time>> beats;
    sql().query("SELECT id, seen_at FROM nodes", {}, [&](const ledger::Row& row) {
      beats.emplace_back(NodeId{row.integer(0)}, ledger::from_ticks(row.integer(1)));
    });
    return beats;
  }

  void forget(NodeId node) override {
    sql().execute("DELETE FROM nodes WHERE id = $1", {static_cast<std::int64_t>(node)});
  }
  void notify(std::span<const Topic> topics) override {
    notifications_.assign(topics.begin(), topics.end());
  }
  void listen(Hear /*hear*/) override {}  // each node is among the database's listeners

 private:
  bool is_shared() const { return world_.is_shared(); }
  ledger::Sql& sql() { return reader().sql(ledger::Sees::tasks_and_events); }

  void notice(const Event& event) {
    if (event.kind == EventKind::takeover) {
      reached_.push_back(Rare::takeover);
    } else if (event.kind == EventKind::late_answer) {
      reached_.push_back(Rare::late_answer);
    } else if (event.kind == EventKind::resolution) {
      reached_.push_back(Rare::resolution);
    } else if (event.detail == "its node died" && is_shared()) {
      world_.note("node {} gives {} up, as its node is silent", node_, to_string(event.operation));
      reached_.push_back(Rare::node_death);
    }
  }

  [[noreturn]] static void fail(std::string_view what) {
    throw ledger::StoreError(fmt::format("{} {}", simulated, what));
  }

  void check_connection() const {
    if (world_.now() < faults_.cut_until) {
      fail("outage");
    }
  }

  void publish() {
    for (const Rare state : reached_) {
      world_.reach(state);
    }
    for (std::size_t other = 0; other < database_.listeners.size() && !notifications_.empty();
         ++other) {
      if (other != node_) {
        world_.send(
            [&hear = database_.listeners[other], topics = notifications_] { hear(topics); });
      }
    }
  }

  World& world_;
  Database& database_;
  std::size_t node_;
  LinkFaults& faults_;
  ledger::Header header_;
  bool has_written_ = false;
  int seen_version_ = -1;
  std::vector<Topic> notifications_;
  std::vector<Rare> reached_;  // if the transaction commits
};

}  // namespace picket::simulation
