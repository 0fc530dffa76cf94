// The stores that ledger tests run on.
#pragma once

#include <cstdint>
#include <memory>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "proxy/ledger/postgres/postgres_store.hpp"
#include "proxy/ledger/sqlite/sqlite_store.hpp"
#include "tests/support/postgres_server.hpp"
#include "tests/support/temp_folder.hpp"
#include "tests/support/writes.hpp"

namespace picket::test {

/// A machine's two clocks, which move only when a test moves them.
struct Clocks {
  Time wall = start_time;
  Duration boot = std::chrono::hours(1);
};

/// A place for one ledger, empty at first. What is committed there outlasts each store.
class Site {
 public:
  virtual ~Site() = default;
  /// `clocks` must outlive the store.
  virtual std::unique_ptr<ledger::Store> open(const Clocks& clocks) = 0;
};

class SqliteSite final : public Site {
 public:
  /// So small that a few operations are enough to put the key index through a merge.
  static constexpr std::size_t key_run_size = 8;

  std::filesystem::path path() const { return folder_.path() / "ledger.db"; }

  std::unique_ptr<ledger::Store> open(const Clocks& clocks) override {
    return ledger::sqlite::open({.path = path(),
                                 .wall_clock = [&clocks] { return clocks.wall; },
                                 .boot_clock = [&clocks] { return clocks.boot; },
                                 .key_run_size = key_run_size});
  }

 private:
  TempFolder folder_;
};

class PostgresSite final : public Site {
 public:
  std::unique_ptr<ledger::Store> open(const Clocks& clocks) override {
    return ledger::postgres::open({.url = url_, .clock = [&clocks] { return clocks.wall; }});
  }

 private:
  std::string url_ = PostgresServer::shared().create_database();
};

struct StoreKind {
  std::string name;
  std::unique_ptr<Site> (*make_site)();
};

inline void PrintTo(const StoreKind& kind, std::ostream* out) { *out << kind.name; }

/// Each kind listed here runs all tests that any store must pass.
inline std::vector<StoreKind> store_kinds() {
  return {{.name = "sqlite",
           .make_site = []() -> std::unique_ptr<Site> { return std::make_unique<SqliteSite>(); }},
          {.name = "postgres", .make_site = []() -> std::unique_ptr<Site> {
             return std::make_unique<PostgresSite>();
           }}};
}

/// What a FaultyStore does wrong.
struct Faults {
  enum class Commit : std::uint8_t { works, is_lost, lands_but_fails };

  Commit next_commit = Commit::works;
  bool cannot_reopen = false;
  ledger::Room room;
  int commits = 0;  // how many were asked for
};

/// A real store that fails on demand.
class FaultyStore final : public ledger::Store {
 public:
  FaultyStore(std::unique_ptr<Store> real, Faults& faults)
      : real_(std::move(real)), faults_(faults) {}

  void commit(const ledger::Header& header) override {
    ++faults_.commits;
    const Faults::Commit fate = std::exchange(faults_.next_commit, Faults::Commit::works);
    if (fate != Faults::Commit::is_lost) {
      real_->commit(header);
    }
    if (fate != Faults::Commit::works) {
      throw ledger::StoreError("the sync failed");
    }
  }

  void reopen() override {
    if (faults_.cannot_reopen) {
      throw ledger::StoreError("the disk is gone");
    }
    real_->reopen();
  }

  ledger::Header begin() override { return real_->begin(); }
  ledger::Reader& reader() override { return real_->reader(); }
  void write(ledger::Write kind, std::span<const ledger::Value> row) override {
    real_->write(kind, row);
  }
  void publish() override { real_->publish(); }
  ledger::Snapshots& snapshots() override { return real_->snapshots(); }
  ledger::Room room() override { return faults_.room; }
  bool tidy() override { return real_->tidy(); }
  void work_ahead() override { real_->work_ahead(); }
  ledger::Cluster* cluster() override { return real_->cluster(); }
  ledger::Backups* backups() override { return real_->backups(); }

 private:
  std::unique_ptr<Store> real_;
  Faults& faults_;
};

}  // namespace picket::test
