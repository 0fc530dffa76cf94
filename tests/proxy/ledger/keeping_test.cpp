// What the ledger keeps and for how long, through restarts and failures of its store.
#include "tests/support/ledger_story.hpp"

namespace picket::test {
namespace {

using namespace std::chrono_literals;
using Commit = Faults::Commit;

class Records : public AnyStoreStory {};
class FailedCommits : public AnyStoreStory {};
class AuditTrail : public AnyStoreStory {};
RUN_ON_EACH_STORE(Records);
RUN_ON_EACH_STORE(FailedCommits);
RUN_ON_EACH_STORE(AuditTrail);

TEST_P(Records, OutlastTheirNode) {
  const std::string body("\0\xff binary", 9);
  const OperationId id = complete({.key = "k", .fence = "f", .token = 34}, body);
  restart();

  const Client& retry = send({.key = "k", .fence = "f", .token = 34});
  ASSERT_EQ(retry.heard(), "replay");
  EXPECT_EQ(retry.operation(), id);
  EXPECT_EQ(retry.admission().response->head.status, 201U);
  EXPECT_EQ(retry.admission().response->head.headers.media_type(), "text/plain");
  EXPECT_EQ(retry.admission().response->body, body);
  EXPECT_EQ(send({.fence = "f", .token = 33}).heard(), "stale_token");
}

TEST_P(Records, LoseTheResponseFirstThenTheKeyButNeverTheFence) {
  const Write write{.key = "k", .fence = "f", .token = 34};
  const OperationId id = complete(write);

  pass(route.keep_response - 1ms);
  EXPECT_EQ(send(write).heard(), "replay");
  pass(1ms);
  EXPECT_EQ(send(write).heard(), "response_gone");
  pass(route.keep_key - route.keep_response - 1ms);
  EXPECT_EQ(count_rows("responses"), 0);
  EXPECT_EQ(send(write).heard(), "response_gone");

  pass(1s);
  EXPECT_EQ(count_rows("operations"), 0);
  restart();
  EXPECT_EQ(send({.fence = "f", .token = 33}).heard(), "stale_token");
  EXPECT_GT(complete(write), id);
}

TEST_P(Records, OnAFullDiskAreEndedReplayedAndSweptButNotBegun) {
  const Client& begun = send({.key = "begun"});
  faults.room = {.bytes = mib, .is_reserve = true};

  EXPECT_EQ(send({.key = "new"}).heard(), "ledger_unavailable");
  EXPECT_EQ(end(begun, State::completed), "ok");
  EXPECT_EQ(send({.key = "begun"}).heard(), "replay");
  pass(route.keep_key);
  EXPECT_EQ(count_rows("operations"), 0);

  faults.room = {};
  EXPECT_EQ(send({.key = "new"}).heard(), "attempt");
}

TEST_P(Records, OfAKeyUsedAgainSurviveTheSweepOfItsFirstUse) {
  route.keep_key = 10ms;
  const OperationId first = complete({.key = "k"}, "first");
  pass(10ms);
  route.keep_key = 1h;
  complete({.key = "k"}, "second");

  pass(1s);
  EXPECT_EQ(state_of(first), "forgotten");
  const Client& retry = send({.key = "k"});
  ASSERT_EQ(retry.heard(), "replay");
  EXPECT_EQ(retry.admission().response->body, "second");
}

TEST_P(Records, OfUnknownKeyedOperationsNeverExpire) {
  const Client& keyless = send({.fence = "f", .token = 1});
  end(keyless, State::unknown);
  end(send({.key = "k"}), State::unknown);

  pass(10 * route.keep_key);
  EXPECT_EQ(send({.key = "k"}).heard(), "outcome_unknown");
  EXPECT_EQ(state_of(keyless.operation()), "forgotten");
  EXPECT_EQ(count_rows("holds"), 0);
}

TEST_P(Records, AreAllSweptHoweverManyAreDue) {
  constexpr int count = 1500;
  std::vector<const Client*> clients;
  for (int index = 0; index < count; ++index) {
    clients.push_back(&queue({.key = std::to_string(index)}));
  }
  ASSERT_EQ(count_rows("operations"), count);
  constexpr std::size_t in_one_batch = 500;
  for (std::size_t first = 0; first < clients.size(); first += in_one_batch) {
    inspect([&](ledger::Transaction& transaction) {
      for (const Client* const client : std::span(clients).subspan(first, in_one_batch)) {
        transaction.run(ledger::report,
                        {.ticket = client->admission().ticket, .state = State::completed});
      }
    });
  }

  pass(route.keep_key);
  EXPECT_EQ(count_rows("operations"), 0);
}

TEST_P(FailedCommits, RefuseAllWhoAskUntilTheStoreIsBack) {
  const Client& first = send({.key = "k"});
  const Client& twin = send({.key = "k"});

  faults = {.next_commit = Commit::is_lost, .cannot_reopen = true};
  EXPECT_EQ(send({.key = "new"}).heard(), "ledger_unavailable");
  EXPECT_EQ(twin.heard(), "ledger_unavailable");
  pass(5s);
  EXPECT_FALSE(engine().is_working());
  EXPECT_EQ(end(first, State::completed), "ledger_unavailable");
  EXPECT_EQ(log.size(), 1U);

  faults.cannot_reopen = false;
  pass(5s);
  EXPECT_TRUE(engine().is_working());
  EXPECT_EQ(log.size(), 2U);
  EXPECT_EQ(state_of(first.operation()), "in_flight");
  EXPECT_EQ(end(first, State::completed), "ok");
  EXPECT_EQ(send({.key = "k"}).heard(), "replay");
}

TEST_P(FailedCommits, LeaveNoUnsentAttemptHoldingAKeyOrAFence) {
  for (const Commit fate : {Commit::is_lost, Commit::lands_but_fails}) {
    const std::string name = fate == Commit::is_lost ? "lost" : "landed";
    SCOPED_TRACE(name);
    faults.next_commit = fate;
    EXPECT_EQ(send({.key = name, .fence = name, .token = 33}).heard(), "ledger_unavailable");

    faults.next_commit = Commit::is_lost;  // the first try to withdraw it fails as well
    pass(5s);
    pass(5s);
    EXPECT_EQ(send({.key = name, .fence = name, .token = 34}).heard(), "attempt");
  }
}

TEST_P(FailedCommits, WithdrawAnUnsentResendButNotTheAttemptBeforeIt) {
  route.on_unknown = OnUnknown::resend;
  const Client& first = send({.key = "k"});
  end(first, State::unknown);

  faults.next_commit = Commit::lands_but_fails;
  EXPECT_EQ(send({.key = "k"}).heard(), "ledger_unavailable");
  pass(5s);
  EXPECT_EQ(state_of(first.operation()), "unknown");
}

TEST_P(FailedCommits, ReplayNothingThatIsNotKnownToBeDurable) {
  for (const Commit fate : {Commit::is_lost, Commit::lands_but_fails}) {
    const Write write{.key = fate == Commit::is_lost ? "lost" : "landed"};
    SCOPED_TRACE(write.key);
    const Client& first = send(write);
    const Client& twin = send(write);

    faults.next_commit = fate;
    EXPECT_EQ(end(first, State::completed, "charged"), "ledger_unavailable");
    EXPECT_EQ(twin.heard(), "ledger_unavailable");

    pass(5s);
    EXPECT_EQ(state_of(first.operation()), fate == Commit::is_lost ? "in_flight" : "completed");
    EXPECT_EQ(end(first, State::completed, "charged"), "ok");
    EXPECT_EQ(send(write).admission().response->body, "charged");
  }
}

TEST_P(AuditTrail, RationsRefusalsAndCountsThoseLeftOut) {
  constexpr std::int64_t ration = ledger::AuditTrail::notices_per_second;
  complete({.fence = "f", .token = 34});
  pass(1s);
  for (int sent = 0; sent < ration + 7; ++sent) {
    EXPECT_EQ(send({.fence = "f", .token = 33}).heard(), "stale_token");
  }
  EXPECT_TRUE(events(EventKind::refusal).empty()) << "a refusal waited for the disk";

  pass(1s);
  send({.fence = "f", .token = 32});
  pass(1s);
  const std::vector<Event> refusals = events(EventKind::refusal);
  ASSERT_EQ(std::ssize(refusals), ration + 1);
  EXPECT_EQ(refusals.front().omitted, 0);
  EXPECT_EQ(refusals.back().omitted, 7);
  EXPECT_EQ(refusals.back().token, Token{32});
}

TEST_P(AuditTrail, KeepsTheLatestOfEachKindSoThatNoFloodPushesOutAnother) {
  limits.max_events = 3;
  restart();
  end(send({.key = "k", .fence = "f", .token = 34}), State::unknown);
  for (std::int64_t token = 1; token <= 10; ++token) {
    send({.fence = "f", .token = token});
  }

  pass(1s);
  const std::vector<Event> refusals = events(EventKind::refusal);
  ASSERT_EQ(refusals.size(), 3U);
  EXPECT_EQ(refusals.front().token, Token{8});
  EXPECT_EQ(events(EventKind::unknown).size(), 1U);
}

TEST_P(AuditTrail, LosesNoNoticeWhenTheNodeStops) {
  complete({.fence = "f", .token = 34});
  send({.fence = "f", .token = 33});
  stop_waiting();

  restart();
  EXPECT_EQ(events(EventKind::raise).size(), 1U);
  EXPECT_EQ(events(EventKind::refusal).size(), 1U);
}

}  // namespace
}  // namespace picket::test
