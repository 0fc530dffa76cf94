// A node lives through a story once for each step that the story asks of its disk, with a fault at
// that step. Whatever it has answered, or shown to a reader, must be there afterwards.
#include <gtest/gtest.h>
#include <unistd.h>
#include <zlib.h>

#include <fstream>
#include <map>

#include "proxy/ledger/commands/attempts.hpp"
#include "proxy/ledger/commands/claims.hpp"
#include "proxy/ledger/engine/backup.hpp"
#include "proxy/ledger/engine/engine.hpp"
#include "proxy/ledger/sqlite/backup_file.hpp"
#include "proxy/ledger/sqlite/format.hpp"
#include "proxy/ledger/sqlite/sqlite_store.hpp"
#include "tests/support/disk.hpp"
#include "tests/support/results.hpp"
#include "tests/support/temp_folder.hpp"
#include "tests/support/writes.hpp"

namespace picket::test {
namespace {

using namespace std::chrono_literals;
using Fault = Disk::Fault;
using Unsynced = Disk::Unsynced;

const Caller anyone;

/// Ends one telling of the story, at its first breach.
void require(bool holds, const std::string& what) {
  if (!holds) {
    throw std::runtime_error(what);
  }
}

struct Mishap {
  std::string name;
  Fault fault = Fault::none;
  std::optional<Unsynced> restart;  // else the node carries on
};

void PrintTo(const Mishap& mishap, std::ostream* out) { *out << mishap.name; }

/// What clients have been told.
struct Answers {
  std::map<std::string, bool> keys;  // that were admitted, and whether they were completed
  std::map<std::string, Token> claims;
  Token last_issued = Token::none;
  std::int64_t outside_token = 0;
  OperationId last_shown = OperationId::none;
};

/// A node and its clients, who ask again after each failure.
class Machine {
 public:
  Machine(const std::filesystem::path& path, Mishap mishap)
      : path_(path), mishap_(std::move(mishap)) {}

  void start() {
    try {
      open();
    } catch (const ledger::StoreError& error) {
      require(++failures == 1, std::string("it does not start: ") + error.what());
      restart(mishap_.restart.value_or(Unsynced::kept));
    }
  }

  void stop() {
    engine_.reset();
    store_.reset();
    if (disk.is_off()) {
      restart(mishap_.restart.value());
      stop();
    }
  }

  void restart(Unsynced unsynced) {
    disk.switch_off();
    engine_.reset();
    store_.reset();
    disk.switch_on(unsynced, static_cast<std::uint64_t>(disk.steps()));
    disk.repair();
    open();
  }

  /// Leaves it in flight.
  std::optional<Ticket> begin(const Write& write) {
    const Application application(write, route);
    const Checked<Admission> admission = ask(ledger::request_admission, application.applicant);
    if (!admission) {
      // The failed commit has landed, and the next process cannot know that nothing was sent.
      require(code_of(admission) == "outcome_unknown" && mishap_.restart,
              write.key + " is refused with " + code_of(admission));
      return std::nullopt;
    }
    answers.outside_token =
        std::max(answers.outside_token, write.fence == "lock" ? write.token : 0);
    if (route.keep_key > 1h) {
      answers.keys[write.key] = false;
    }
    return admission->ticket;
  }

  void write(const Write& write, std::size_t padding = 0) {
    if (const std::optional<Ticket> ticket = begin(write)) {
      const Response response =
          make_response(201, "text/plain", write.key + std::string(padding, '.'));
      must(ask(ledger::report, Report{*ticket, State::completed, 201, "",
                                      std::make_shared<const Response>(response)}));
      if (answers.keys.contains(write.key)) {
        answers.keys[write.key] = true;
      }
    }
  }

  Token claim(const std::string& task) {
    const Claimant claimant{anyone, FenceName{task}, "", "worker", 24h, Key{task}};
    const Token token = must(ask(ledger::claim, claimant)).fence.token;
    // A retry may hear of its claim after the checks that follow a failure have made others.
    require(token > answers.last_issued || failures > 0, "a token has not risen");
    answers.last_issued = std::max(answers.last_issued, token);
    return answers.claims[task] = token;
  }

  void pass(Duration span) {
    elapsed_ += span;
    do {
      integer("SELECT 1");
    } while (rest_ <= 0s);
  }

  std::int64_t integer(const std::string& statement) {
    return must(ask(ledger::Chore<std::int64_t, std::string>{select}, statement));
  }

  /// The bytes of a backup. One that a failure has broken off is begun again.
  std::string back_up() {
    for (int tries = 0; tries < 3; ++tries) {
      const auto copy = must(ask(ledger::start_copy, path_.parent_path()));
      Checked<bool> is_whole = false;
      while (is_whole && !*is_whole) {
        is_whole = ask(ledger::continue_copy, copy);
      }
      if (is_whole) {
        std::string bytes;
        for (ledger::Copy::Piece piece; !piece.is_last; bytes += piece.bytes) {
          piece = copy->read().value();
        }
        require(bytes.size() == copy->size() && bytes.size() > ledger::sqlite::seal_bytes,
                "an empty backup");
        bytes.resize(bytes.size() - ledger::sqlite::seal_bytes);
        return bytes;
      }
    }
    throw std::runtime_error("no backup comes to an end");
  }

  void check_answers() {
    require(
        integer("SELECT count(*) FROM pragma_integrity_check WHERE integrity_check = 'ok'") == 1,
        "the file is damaged");
    for (const auto& [key, is_completed] : Answers(answers).keys) {
      const Application retry({.key = key}, route);
      const Checked<Admission> admission = ask(ledger::request_admission, retry.applicant);
      const bool is_replay = admission && admission->response && admission->response->body == key;
      require(is_replay || !is_completed, "the answer to " + key + " is lost");
      require(
          is_replay || code_of(admission) == "in_flight" || code_of(admission) == "outcome_unknown",
          "the admission of " + key + " is lost");
    }
    for (const auto& [task, token] : Answers(answers).claims) {
      const Application holder(
          {.fence = task, .token = number(token), .needs_claim = true, .is_read = true}, route);
      require(code_of(ask(ledger::request_admission, holder.applicant)) == "ok",
              "a claim is lost: " + task);
    }
    require(integer("SELECT last_token FROM ledger") >= number(answers.last_issued),
            "the counter of tokens has fallen");
    require(integer("SELECT last_operation FROM ledger") >= number(answers.last_shown),
            "a reader has seen a commit that is lost");
    if (answers.outside_token > 1) {
      const Application stale({.fence = "lock", .token = answers.outside_token - 1}, route);
      require(code_of(ask(ledger::request_admission, stale.applicant)) == "stale_token",
              "a fence has fallen");
    }
  }

  Disk disk;
  Route route;
  Answers answers;
  int failures = 0;

 private:
  static Decision<std::int64_t> select(ledger::Transaction& transaction,
                                       const std::string& statement) {
    return transaction.reader().sql(ledger::Sees::all).integer(statement).value_or(0);
  }

  void open() {
    // The store looks at the files without SQLite first, so their heads must be on the real disk.
    for (const std::string& file : {path_.string(), path_.string() + "-journal"}) {
      std::filesystem::remove(file);
      if (const std::string head = disk.content(file).substr(0, 100); !head.empty()) {
        std::ofstream(file, std::ios::binary) << head;
      }
    }
    store_ = ledger::sqlite::open({.path = path_,
                                   .wall_clock = [this] { return start_time + elapsed_; },
                                   .boot_clock = [this] { return elapsed_; },
                                   .vfs = disk.name(),
                                   .key_run_size = 4});
    engine_ = std::make_unique<ledger::Engine>(*store_, ledger::Limits{}, [](const auto&) {});
  }

  template <class Kind>
  Checked<typename Kind::Answer> ask_once(Kind kind, const typename Kind::Request& request) {
    ledger::Asked<Kind> question(kind, request, 0s);
    const std::array<ledger::Question*, 1> batch{&question};
    const auto turn = [&] {
      rest_ = engine_->turn(batch, elapsed_).rest;
      engine_->work_ahead();
    };
    // A snapshot holds checkpoints and a reopening back, so some turns have none.
    if (engine_->is_working() && ++turns_ % 3 != 0) {
      beside_a_reader(turn);
    } else {
      turn();
    }
    beside_a_reader([] {});
    return question.take_answer();
  }

  void beside_a_reader(const std::function<void()>& act) {
    bool has_acted = false;
    try {
      store_->snapshots().read({}, [&](ledger::Reader& reader, const ledger::Header& header) {
        answers.last_shown = std::max(answers.last_shown, header.last.operation);
        has_acted = true;
        act();
        require(reader.sql({}).integer("SELECT last_operation FROM ledger") ==
                    number(header.last.operation),
                "a snapshot has changed");
      });
    } catch (const ledger::StoreError&) {  // the fault has reached the reader
      if (!has_acted) {
        act();
      }
    }
  }

  template <class Kind>
  Checked<typename Kind::Answer> ask(Kind kind, const typename Kind::Request& request) {
    auto answer = ask_once(kind, request);
    if (engine_->is_working()) {
      return answer;
    }
    require(code_of(answer) == "ledger_unavailable", "a failed ledger says " + code_of(answer));
    require(++failures == 1, "the ledger fails again, on a sound disk");
    recover();
    return ask(kind, request);
  }

  void recover() {
    if (mishap_.fault == Fault::full) {
      apply_while_full();
    }
    if (mishap_.restart) {
      restart(*mishap_.restart);
    } else {
      disk.repair();
      elapsed_ += 1s;
    }
    // A power cut now shows whether what it answers next rests on something that was never stored.
    const Route usual = std::exchange(route, Route{});
    write({.key = "after the fault"});
    route = usual;
    restart(Unsynced::dropped);
    check_answers();
  }

  /// Emptying its log may give it room for some.
  void apply_while_full() {
    for (const char* const key : {"full 1", "full 2", "full 3"}) {
      elapsed_ += 1s;
      const Application application({.key = key}, Route{});
      const std::string code = code_of(ask_once(ledger::request_admission, application.applicant));
      require(code == "ok" || code == "ledger_unavailable", "a full ledger says " + code);
      if (code == "ok") {
        answers.keys[key] = false;
      }
    }
  }

  std::filesystem::path path_;
  Mishap mishap_;
  Duration elapsed_{};
  Duration rest_{};
  int turns_ = 0;
  std::unique_ptr<ledger::Store> store_;
  std::unique_ptr<ledger::Engine> engine_;
};

using Story = void (*)(Machine&, const std::filesystem::path& folder);

void first_start(Machine& node, const std::filesystem::path& /*folder*/) {
  node.start();
  node.write({.key = "first"});
}

void working_day(Machine& node, const std::filesystem::path& folder) {
  node.start();
  node.write({.key = "plain"});
  node.write({.key = "claimed", .fence = "task", .token = number(node.claim("task"))});
  node.write({.key = "fenced", .fence = "lock", .token = 33});
  node.begin({.key = "never answered"});

  node.route.keep_key = node.route.keep_response = 1min;
  node.write({.key = "brief"});
  node.write({.key = "brief too"});
  node.route = {};
  node.pass(1h);
  require(node.integer("SELECT count(*) FROM operations WHERE key LIKE 'brief%'"
                       " AND state = 'completed'") == 0,
          "nothing has expired");

  node.write({.key = "raised", .fence = "lock", .token = 34});
  Machine copy(folder / "copy.db", {});
  copy.answers = node.answers;
  copy.disk.put(folder / "copy.db", node.back_up());
  copy.start();
  copy.check_answers();

  node.stop();
  node.start();
  node.claim("another task");
  node.pass(1min);
  require(node.integer("SELECT count(*) FROM key_index") > 0, "no keys were merged");
}

/// Enough expires at once for the file to shrink.
void shrinking(Machine& node, const std::filesystem::path& /*folder*/) {
  node.start();
  node.write({.key = "before"});
  node.route.keep_key = node.route.keep_response = 1min;
  node.write({.key = "large"}, 1200 * kib);
  node.route = {};
  node.write({.key = "behind"});
  node.pass(1h);
  node.write({.key = "after"});
  require(node.integer("PRAGMA page_count") < 300, "the file has not shrunk");
}

/// From the ledger that picket 0.1.0 left at a SIGKILL.
void upgrading(Machine& node, const std::filesystem::path& /*folder*/) {
  const auto check = [&node] {
    require(node.integer("PRAGMA user_version") == ledger::sqlite::format_version, "no upgrade");
    require(node.integer("SELECT count(*) FROM operations WHERE key LIKE 'journal-%'") == 3,
            "the old journal is lost");
    require(
        node.integer("SELECT count(*) FROM further_fences WHERE fence = '/dav/to'") == 1 &&
            node.integer(
                "SELECT count(*) FROM events WHERE fence = '/dav/to' AND kind = 'unknown'") == 1,
        "a part of the upgrade is lost, or is done twice");
  };
  node.start();
  node.write({.key = "upgraded"});
  check();
  node.restart(Unsynced::dropped);
  check();
}

std::string released_file(const std::string& name) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(
      gzopen((PICKET_RELEASES "/" + name + ".gz").c_str(), "rb"), gzclose);
  require(file != nullptr, "there is no " + name);
  std::string bytes(2 * mib, '\0');
  bytes.resize(gzfread(bytes.data(), 1, bytes.size(), file.get()));
  return bytes;
}

class PowerLoss : public testing::TestWithParam<Mishap> {
 protected:
  /// Returns the breaches, each with the steps at which a fault leads to it.
  std::map<std::string, std::vector<std::int64_t>> tell(Story story, std::int64_t stride = 1) {
    std::map<std::string, std::vector<std::int64_t>> breaches;
    const std::filesystem::path path = folder_.path() / "ledger.db";
    Machine unharmed(path, {});
    unharmed.disk.put(path, ledger_);
    story(unharmed, folder_.path());
    const std::int64_t steps = unharmed.disk.steps();
    unharmed.stop();
    RecordProperty("steps", static_cast<int>(steps));

    int failures = 0;
    for (std::int64_t step = 0; step < steps; step += stride) {
      Machine node(path, GetParam());
      node.disk.put(path, ledger_);
      node.disk.ignores_sync = ignores_sync;
      node.disk.plan(GetParam().fault, step);
      try {
        story(node, folder_.path());
        node.restart(Unsynced::dropped);
        node.check_answers();
      } catch (const std::runtime_error& breach) {
        breaches[breach.what()].push_back(step);
      }
      failures += node.failures;
    }
    EXPECT_GT(failures, 0) << "the faults never reached the ledger";
    return breaches;
  }

  /// So that a story need not go through the first start again.
  void begin_with_a_ledger() {
    Machine node(folder_.path() / "ledger.db", {});
    node.start();
    node.stop();
    ledger_ = node.disk.content(folder_.path() / "ledger.db");
  }

  /// With its log moved into the file, but its journal as it was.
  void begin_with_format_1() {
    Disk disk;
    disk.put("/old.db", released_file("format1/killed.db"));
    disk.put("/old.db-wal", released_file("format1/killed.db-wal"));
    {
      ledger::sqlite::Database database("/old.db", disk.name());
      database.script("PRAGMA locking_mode = EXCLUSIVE");
      ASSERT_GT(database.integer("SELECT journal_bytes FROM ledger"), 0);
      database.checkpoint_on_close();
    }
    ledger_ = disk.content("/old.db");
  }

  bool ignores_sync = false;
  const std::map<std::string, std::vector<std::int64_t>> none;

 private:
  TempFolder folder_;
  std::string ledger_;
};

TEST_P(PowerLoss, AtAnyStepOfTheFirstStartLeavesALedgerThatStarts) {
  EXPECT_EQ(tell(first_start), none);
}

TEST_P(PowerLoss, AtAnyStepOfWritesClaimsExpiryAMergeAndABackupLosesNoAnswer) {
  begin_with_a_ledger();
  EXPECT_EQ(tell(working_day), none);
}

TEST_P(PowerLoss, AtAnyStepOfAnUpgradeLeavesAllOfItOrNone) {
  begin_with_format_1();
  EXPECT_EQ(tell(upgrading, GetParam().fault == Fault::power_cut ? 1 : 5), none);
}

TEST_P(PowerLoss, WhileTheFileShrinksLosesNoAnswer) {
  begin_with_a_ledger();
  EXPECT_EQ(tell(shrinking, 29), none);
}

INSTANTIATE_TEST_SUITE_P(
    Disk, PowerLoss,
    testing::Values(Mishap{"cut_that_drops_writes", Fault::power_cut, Unsynced::dropped},
                    Mishap{"cut_that_tears_writes", Fault::power_cut, Unsynced::scrambled},
                    Mishap{"kill", Fault::power_cut, Unsynced::kept},
                    Mishap{"io_error", Fault::io_error},
                    Mishap{"io_error_and_restart", Fault::io_error, Unsynced::kept},
                    Mishap{"full", Fault::full}),
    testing::PrintToStringParamName());

using PowerLossWithNoSync = PowerLoss;

TEST_P(PowerLossWithNoSync, IsCaught) {
  begin_with_a_ledger();
  ignores_sync = true;
  EXPECT_TRUE(tell(working_day, 29).contains("the answer to after the fault is lost"));
}

INSTANTIATE_TEST_SUITE_P(Disk, PowerLossWithNoSync,
                         testing::Values(Mishap{"cut", Fault::power_cut, Unsynced::dropped}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace picket::test
