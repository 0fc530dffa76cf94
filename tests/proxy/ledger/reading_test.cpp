// What is read from snapshots, away from the ledger's thread.
#include "proxy/ledger/queries/replays.hpp"
#include "tests/support/ledger_story.hpp"

namespace picket::test {
namespace {

using namespace std::chrono_literals;

class LargeAnswers : public AnyStoreStory {};
RUN_ON_EACH_STORE(LargeAnswers);

TEST_P(LargeAnswers, AreLeftToAReaderAndSmallOnesAreNot) {
  const std::string small(ledger::most_near_bytes, 's');
  const std::string large(ledger::most_near_bytes + 1, 'l');
  complete({.key = "small"}, small);
  const OperationId id = complete({.key = "large"}, large);
  restart();

  EXPECT_EQ(send({.key = "small"}).admission().response->body, small);
  const Admission replay = send({.key = "large"}).admission();
  EXPECT_EQ(replay.response, nullptr);
  EXPECT_EQ(replay.far_bytes, large.size());
  EXPECT_EQ(must(ask(ledger::read_response, id))->body, large);

  pass(route.keep_response);
  EXPECT_EQ(must(ask(ledger::read_response, id)), nullptr);
}

class OldKeys : public LedgerStory {
 protected:
  OldKeys() : LedgerStory(std::make_unique<SqliteSite>()) {}

  void make_all_keys_old() {
    for (std::size_t count = 0; count < 2 * SqliteSite::key_run_size; ++count) {
      complete({.key = "later " + std::to_string(++later_keys_)});
    }
    pass(1s);
  }

  /// What a snapshot answers by itself.
  std::string read(const Write& write) {
    const Application application(write, route);
    const std::optional<Admission> found = must(ask(ledger::find_replay, application.applicant));
    return found ? describe(*found) + " of " + found->response->body : "nothing";
  }

 private:
  int later_keys_ = 0;
};

TEST_F(OldKeys, AreKnownToTheFilterAlsoAfterARestartAndNewOnesAreNot) {
  complete({.key = "old"});
  make_all_keys_old();
  for (int start = 0; start < 2; ++start) {
    EXPECT_TRUE(snapshots().may_have_old_key(sha256("old")));
    int mistaken = 0;
    for (int key = 0; key < 1000; ++key) {
      mistaken += snapshots().may_have_old_key(sha256(std::to_string(key))) ? 1 : 0;
    }
    EXPECT_LT(mistaken, 30);
    restart();
  }
}

TEST_F(OldKeys, AreReplayedFromASnapshotOnlyIfAdmissionWouldChangeNothing) {
  complete({.key = "k", .fence = "f", .token = 33}, "made");
  end(send({.key = "lost"}), State::unknown);
  make_all_keys_old();

  EXPECT_EQ(read({.key = "k", .fence = "f", .token = 33}), "replay of made");
  EXPECT_EQ(read({.key = "k", .fence = "f", .token = 33, .body = "another"}), "nothing");
  EXPECT_EQ(read({.key = "k", .fence = "f", .token = 33, .credential = "bob"}), "nothing");
  EXPECT_EQ(read({.key = "k", .fence = "f", .token = 34}), "nothing");
  EXPECT_EQ(read({.key = "lost"}), "nothing");

  send({.fence = "f", .token = 34});
  EXPECT_EQ(read({.key = "k", .fence = "f", .token = 33}), "stale replay of made");
}

TEST_F(OldKeys, NeverGiveTheAnswerOfAnEarlierUse) {
  route.keep_key = 1min;
  complete({.key = "k"}, "first");
  route.keep_key = 1h;
  make_all_keys_old();
  pass(1min);
  complete({.key = "k"}, "second");
  EXPECT_EQ(read({.key = "k"}), "nothing");

  make_all_keys_old();
  EXPECT_EQ(read({.key = "k"}), "replay of second");
}

}  // namespace
}  // namespace picket::test
