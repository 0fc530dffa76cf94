// What only a SQLite ledger does: its recovery, its clock, its key index and its file.
#include <gmock/gmock.h>

#include <fstream>
#include <map>
#include <random>
#include <sstream>

#include "proxy/ledger/engine/backup.hpp"
#include "proxy/ledger/sqlite/database.hpp"
#include "tests/support/ledger_story.hpp"

namespace picket::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class SqliteLedger : public LedgerStory {
 protected:
  SqliteLedger() : LedgerStory(std::make_unique<SqliteSite>()) {}

  std::filesystem::path path() { return static_cast<SqliteSite&>(site()).path(); }

  std::string file_bytes() {
    std::ostringstream bytes;
    bytes << std::ifstream(path(), std::ios::binary).rdbuf();
    return bytes.str();
  }

  void change_file(const std::string& statements) {
    ledger::sqlite::Database database(path());
    database.script(statements);
    database.checkpoint_on_close();
  }

  /// Why one more store cannot open the file.
  std::string objection() {
    try {
      site().open(clocks);
    } catch (const ledger::StoreError& error) {
      return error.what();
    }
    return "none";
  }
};

TEST_F(SqliteLedger, ReopeningMakesAttemptsInFlightUnknownAndSettleStartsThen) {
  route.settle = 10s;
  const Client& lost = send({.key = "k", .fence = "f", .token = 33});
  shut();
  pass(1h);
  restart();

  EXPECT_EQ(send({.key = "k", .fence = "f", .token = 33}).heard(), "outcome_unknown");
  ASSERT_EQ(events(EventKind::unknown).size(), 1U);
  EXPECT_EQ(events(EventKind::unknown).front().operation, lost.operation());

  const Client& successor = send({.fence = "f", .token = 34});
  pass(10s - 1ms);
  EXPECT_EQ(successor.heard(), "waiting");
  pass(1ms);
  EXPECT_EQ(successor.heard(), "attempt");
}

TEST_F(SqliteLedger, ASecondReopeningNeitherEndsNorRestartsASettle) {
  route.settle = 10s;
  send({.fence = "f", .token = 33});
  restart();
  pass(9s);
  restart();

  const Client& successor = send({.fence = "f", .token = 34});
  EXPECT_EQ(successor.heard(), "waiting");
  pass(1s);
  EXPECT_EQ(successor.heard(), "attempt");
}

TEST_F(SqliteLedger, AForwardStepOfTheWallClockFreesNoKeyAndSettlesNothing) {
  complete({.key = "k"});
  end(send({.fence = "f", .token = 33}), State::unknown);

  clocks.wall += std::chrono::days(365);
  pass(1s);
  EXPECT_EQ(send({.key = "k"}).heard(), "replay");
  EXPECT_EQ(send({.fence = "f", .token = 34}).heard(), "waiting");
}

TEST_F(SqliteLedger, ReopeningUnderAClockSetBackGoesOnFromTheLastCommit) {
  route.settle = 10s;
  pass(1h);
  end(send({.fence = "f", .token = 33}), State::unknown);
  shut();
  clocks = {.wall = start_time - 24h, .boot = 0s};
  restart();

  const Client& successor = send({.fence = "f", .token = 34});
  pass(10s - 1ms);
  EXPECT_EQ(successor.heard(), "waiting");
  pass(1ms);
  EXPECT_EQ(successor.heard(), "attempt");
}

TEST_F(SqliteLedger, FindsEachKeyAtEachStageOfAMergeWithOrWithoutAReopening) {
  for (std::size_t count = 1; count <= 5 * SqliteSite::key_run_size; ++count) {
    complete({.key = std::to_string(count)});
    if (count % 5 == 0) {
      restart();
    }
    for (std::size_t key = 1; key <= count; ++key) {
      ASSERT_EQ(send({.key = std::to_string(key)}).heard(), "replay") << key << " of " << count;
    }
  }
  EXPECT_GT(count_rows("key_index"), 0);
}

TEST_F(SqliteLedger, TakesExpiredKeysOutOfTheIndex) {
  for (std::size_t key = 0; key < 3 * SqliteSite::key_run_size; ++key) {
    complete({.key = std::to_string(key)});
  }
  ASSERT_GT(count_rows("key_index"), 0);

  pass(route.keep_key);
  pass(1s);
  EXPECT_EQ(count_rows("key_index"), 0);
  EXPECT_EQ(count_rows("key_removals"), 0);
}

TEST_F(SqliteLedger, KnowsExactlyTheKeptKeysThroughExpiryReopeningsAndLostCommits) {
  route.keep_key = 20s;
  std::map<std::string, Time> kept_until;
  std::minstd_rand random(7);
  for (int step = 0; step < 600; ++step) {
    const Write write{.key = std::to_string(random() % 40)};
    if (step % 37 == 36) {
      restart();
    } else if (step % 23 == 22) {
      faults.next_commit = Faults::Commit::is_lost;
      ASSERT_EQ(send(write).heard(), "ledger_unavailable");
      pass(1s);
    }
    const Client& client = send(write);
    const bool is_kept = clocks.wall < kept_until[write.key];
    ASSERT_EQ(client.heard(), is_kept ? "replay" : "attempt") << "at step " << step;
    if (!is_kept) {
      end(client, State::completed);
      kept_until[write.key] = clocks.wall + route.keep_key;
    }
    pass(Duration(random() % 1000));
  }
}

TEST_F(SqliteLedger, GivesTheRoomOfExpiredResponsesBackWhileItRuns) {
  for (int key = 0; key < 6; ++key) {
    complete({.key = std::to_string(key)}, std::string(2 * mib, 'x'));
  }
  ASSERT_GT(std::filesystem::file_size(path()), 8 * mib);

  pass(route.keep_response);
  pass(1min);
  EXPECT_LT(std::filesystem::file_size(path()), 2 * mib);
}

TEST_F(SqliteLedger, KeepsFreePagesForAsLongAsOperationsArrive) {
  complete({.key = "large"}, std::string(4 * mib, 'x'));
  pass(route.keep_response - 1s);
  complete({.key = "small"});
  pass(1s);
  EXPECT_EQ(count_rows("responses"), 1);
  EXPECT_GT(std::filesystem::file_size(path()), 4 * mib);

  pass(1min);
  EXPECT_LT(std::filesystem::file_size(path()), 2 * mib);
}

TEST_F(SqliteLedger, LosesNothingIfItEndsWhileItsJournalIsAppliedAhead) {
  int keys = 0;
  for (int writes = 11; writes <= 15; ++writes) {  // one of these just fills it
    for (const int last = keys + writes; keys < last; ++keys) {
      complete({.key = std::to_string(keys)}, std::string(10 * kib, 'x'));
    }
    restart();
  }
  for (int key = 0; key < keys; ++key) {
    EXPECT_EQ(send({.key = std::to_string(key)}).heard(), "replay") << key;
  }
}

TEST_F(SqliteLedger, LeavesNoCopyOfAnExpiredResponseInItsJournal) {
  for (int key = 0; key < 20; ++key) {
    complete({.key = std::to_string(key)}, "card ending 4242");
  }
  pass(route.keep_response);
  pass(1min);
  shut();
  EXPECT_EQ(file_bytes().find("card ending"), std::string::npos);
}

TEST_F(SqliteLedger, AppliesItsJournalOnlyForASearchThatCouldMissItsRows) {
  using ledger::Searches;
  const auto applies = [this](auto search, auto... parameters) {
    send({.fence = "f"});
    bool is_empty = false;
    inspect([&](ledger::Transaction& transaction) {
      ledger::Reader& reader = transaction.reader();
      reader.find(search, parameters...);
      is_empty =
          reader.sql(ledger::Sees::tasks_and_events).integer("SELECT journal_bytes FROM ledger") ==
          0;
    });
    return is_empty;
  };
  EXPECT_TRUE(applies(&Searches::operations, ledger::Cursor{}, 1U));
  EXPECT_TRUE(applies(&Searches::holders, "f", Time{}, 1U));
  EXPECT_FALSE(applies(&Searches::fences, "a", "z", 1U));
}

TEST_F(SqliteLedger, MakesNoBackupWhileTheLastIsStillHeld) {
  const std::filesystem::path folder = path().parent_path();
  auto copy = must(ask(ledger::start_copy, folder));
  while (!must(ask(ledger::continue_copy, copy))) {
  }
  EXPECT_EQ(code_of(ask(ledger::start_copy, folder)), "conflict");
  copy.reset();
  EXPECT_EQ(code_of(ask(ledger::start_copy, folder)), "ok");
}

// With `secure_delete` alone, SQLite 3.40 leaves ten pieces of these rows.
TEST_F(SqliteLedger, KeepsNoPieceOfADeletedRowThatHadBeenMoved) {
  shut();
  change_file(R"sql(
    PRAGMA secure_delete = ON;
    CREATE TABLE rows (id INTEGER PRIMARY KEY, text);
    WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000)
      INSERT INTO rows
      SELECT i * 7919 % 3001, printf('%.*c', 30 + i * i % 700, iif(i % 3, '#', '=')) FROM n;
    DELETE FROM rows WHERE text LIKE '#%')sql");
  EXPECT_EQ(file_bytes().find(std::string(16, '#')), std::string::npos);
  EXPECT_NE(file_bytes().find(std::string(16, '=')), std::string::npos);
  EXPECT_EQ(ledger::sqlite::Database(path()).integer(
                "SELECT count(*) FROM pragma_integrity_check WHERE integrity_check = 'ok'"),
            1);
}

TEST_F(SqliteLedger, IsForOneNodeAndItsOwnerOnly) {
  using std::filesystem::perms;
  EXPECT_THAT(objection(), HasSubstr("another picket"));
  EXPECT_EQ(std::filesystem::status(path()).permissions(), perms::owner_read | perms::owner_write);
  shut();
  EXPECT_EQ(objection(), "none");
}

TEST_F(SqliteLedger, RefusesANewerOrForeignFileAndLeavesItUntouched) {
  const auto expect_refused = [this](const std::string& why) {
    const std::string before = file_bytes();
    EXPECT_THAT(objection(), HasSubstr(why));
    EXPECT_TRUE(file_bytes() == before) << why;
  };
  shut();
  change_file("PRAGMA user_version = 1000");
  expect_refused("from a newer picket");

  std::filesystem::remove(path());
  change_file("CREATE TABLE customers (name TEXT)");
  expect_refused("not a picket ledger");

  std::ofstream(path()) << "a shopping list\n";
  expect_refused("not a picket ledger");
}

}  // namespace
}  // namespace picket::test
