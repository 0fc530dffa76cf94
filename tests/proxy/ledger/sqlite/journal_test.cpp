// Rows that wait in the journal must read as if they were in their tables.
#include "proxy/ledger/sqlite/journal.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "policy/base/units.hpp"
#include "proxy/ledger/sqlite/database.hpp"
#include "proxy/ledger/sqlite/format.hpp"
#include "proxy/ledger/store/columns.hpp"
#include "tests/support/temp_folder.hpp"

namespace picket::test {
namespace {

using ledger::Blob;
using ledger::Value;
using ledger::sqlite::Journal;
using Change = ledger::Write;

/// What the ledger should hold.
struct Rows {
  std::map<std::int64_t, std::string> operations;
  std::map<std::int64_t, std::string> responses;
  std::set<Hold> holds;

  bool operator==(const Rows&) const = default;
};

class SqliteJournal : public testing::Test {
 protected:
  SqliteJournal() {
    ledger::sqlite::prepare_ledger(database);
    database.execute("PRAGMA synchronous = OFF");
    database.execute("BEGIN");
    journal = std::make_unique<Journal>(database);
  }

  void put_operation(std::int64_t id, const std::string& record) {
    const bool is_new = rows.operations.insert_or_assign(id, record).second;
    journal->add(is_new ? Change::new_operation : Change::changed_operation,
                 std::array<Value, 8>{id, "in_flight", Value(), Value(), Blob{record}});
  }

  void put_response(std::int64_t id, const std::string& body) {
    rows.responses[id] = body;
    journal->add(Change::response, std::array<Value, 3>{id, Blob{}, Blob{body}});
  }

  void toggle(const Hold& hold) {
    const bool is_new = rows.holds.erase(hold) == 0 && rows.holds.insert(hold).second;
    journal->add(is_new ? Change::new_hold : Change::erased_hold, ledger::columns(hold));
  }

  void commit() {
    journal->store();
    database.script("COMMIT; BEGIN");
    committed_ = rows;
  }

  void crash() {
    database.script("ROLLBACK; BEGIN");
    journal = std::make_unique<Journal>(database);
    rows = committed_;
  }

  static Rows tables(ledger::Sql& sql) {
    Rows found;
    sql.query("SELECT id, record FROM operations", {},
              [&](const ledger::Row& row) { found.operations[row.integer(0)] = row.bytes(1); });
    sql.query("SELECT operation, body FROM responses", {},
              [&](const ledger::Row& row) { found.responses[row.integer(0)] = row.bytes(1); });
    sql.query("SELECT * FROM holds", {},
              [&](const ledger::Row& row) { found.holds.insert(ledger::read_hold(row)); });
    return found;
  }

  /// As the store reads them, without applying them.
  Rows seen() {
    Rows found = tables(database);
    for (std::int64_t id = 0; id < ids; ++id) {
      journal->find_operation(id,
                              [&](const ledger::Row& row) { found.operations[id] = row.bytes(0); });
      journal->find_response(id,
                             [&](const ledger::Row& row) { found.responses[id] = row.bytes(2); });
    }
    const std::set<Hold> applied = std::exchange(found.holds, {});
    for (const FenceName& fence : fences) {
      std::vector<Hold> holds;
      std::ranges::copy_if(applied, std::back_inserter(holds),
                           [&](const Hold& hold) { return hold.fence == fence; });
      journal->amend(holds, fence, Time{});
      for (const Hold& hold : holds) {
        EXPECT_TRUE(found.holds.insert(hold).second) << "a hold is given twice";
      }
    }
    return found;
  }

  std::int64_t stored() { return database.integer("SELECT journal_bytes FROM ledger").value(); }

  static constexpr std::int64_t ids = 20;
  const std::array<FenceName, 2> fences{FenceName{"a"}, FenceName{"ab"}};
  TempFolder folder;
  ledger::sqlite::Database database{folder.path() / "ledger.db"};
  std::unique_ptr<Journal> journal;
  Rows rows;

 private:
  Rows committed_;
};

TEST_F(SqliteJournal, GivesTheLatestRowsThroughCommitsCrashesAndApplying) {
  std::mt19937 random(1);
  const auto below = [&](std::int64_t limit) {
    return static_cast<std::int64_t>(random()) % limit;
  };
  for (int step = 0; step < 3000; ++step) {
    const auto size = static_cast<std::size_t>(below(below(50) == 0 ? 30'000 : 900));
    const std::string bytes = std::to_string(step) + std::string(size, '\0');
    const std::int64_t roll = below(100);
    if (roll < 25) {
      put_operation(below(ids), bytes);
    } else if (roll < 45) {
      put_response(below(ids), bytes);
    } else if (roll < 75) {
      toggle({fences.at(random() % 2), ledger::from_ticks(1 + below(2)), OperationId{below(2)}});
    } else if (roll < 93) {
      commit();
    } else if (roll < 98) {
      crash();
    } else if (roll < 99) {
      journal->wipe();
    } else {
      journal->apply();
      ASSERT_TRUE(tables(database) == rows) << "at step " << step;
    }
    ASSERT_TRUE(seen() == rows) << "at step " << step;
  }
}

TEST_F(SqliteJournal, StaysSmallEvenIfNobodyAppliesItWhenItIsDue) {
  for (int step = 0; step < 300; ++step) {
    put_response(1, std::string(10 * kib, 'x'));
    commit();
    ASSERT_EQ(journal->is_due(), stored() > static_cast<std::int64_t>(128 * kib));
    ASSERT_LE(stored(), static_cast<std::int64_t>(272 * kib));
  }
  EXPECT_LE(database.integer("SELECT count(*) FROM journal"), 70);
}

TEST_F(SqliteJournal, KeepsItsEncoding) {
  put_operation(1, "r");
  put_operation(1, "s");
  put_response(1, "b");
  for (int twice = 0; twice < 2; ++twice) {
    toggle({fences.front(), ledger::from_ticks(5), OperationId{1}, Token{3}});
  }
  commit();
  std::string hex;
  database.query("SELECT hex(substr(bytes, 1, journal_bytes)) FROM journal, ledger", {},
                 [&](const ledger::Row& row) { hex = row.bytes(0); });
  EXPECT_EQ(hex,
            "0001010209696E5F666C696768740000030172000000"
            "0101010209696E5F666C696768740000030173000000"
            "0201010300030162"
            "03020161010501010103"
            "04020161010501010103");
}

TEST_F(SqliteJournal, LeavesOutAHoldThatHasSettled) {
  toggle({fences.front(), ledger::from_ticks(5), OperationId{1}});
  for (const std::int64_t now : {4, 5}) {
    std::vector<Hold> holds;
    journal->amend(holds, fences.front(), ledger::from_ticks(now));
    EXPECT_EQ(holds.size(), now == 4 ? 1U : 0U);
  }
}

TEST_F(SqliteJournal, IsRefusedWhenItIsDamaged) {
  put_operation(1, std::string(10 * kib, 'x'));
  commit();
  for (const char* const damage :
       {"DELETE FROM journal WHERE id = 1", "UPDATE ledger SET journal_bytes = journal_bytes - 1",
        "UPDATE ledger SET journal_bytes = -1",
        "UPDATE journal SET bytes = x'09' || substr(bytes, 2) WHERE id = 0"}) {
    database.execute(damage);
    EXPECT_THROW(Journal{database}, ledger::StoreError) << damage;
    crash();
  }
}

}  // namespace
}  // namespace picket::test
