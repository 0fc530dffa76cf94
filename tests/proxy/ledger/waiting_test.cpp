// Who waits for whom in the ledger, and what ends the wait.
#include "tests/support/ledger_story.hpp"

namespace picket::test {
namespace {

using namespace std::chrono_literals;

class Twins : public AnyStoreStory {};
class Drains : public AnyStoreStory {};
class Waiting : public AnyStoreStory {};
RUN_ON_EACH_STORE(Twins);
RUN_ON_EACH_STORE(Drains);
RUN_ON_EACH_STORE(Waiting);

TEST_P(Twins, GetTheAnswerThatTheyWaitedFor) {
  const Client& first = send({.key = "k"});
  const Client& twin = send({.key = "k"});
  EXPECT_EQ(first.heard(), "attempt");
  EXPECT_EQ(twin.heard(), "waiting");

  end(first, State::completed, "charged");
  ASSERT_EQ(twin.heard(), "replay");
  EXPECT_EQ(twin.operation(), first.operation());
  EXPECT_EQ(twin.admission().response->body, "charged");
}

TEST_P(Twins, InOneBatchShareACommitAndMakeOneAttempt) {
  const int commits = faults.commits;
  const Client& first = queue({.key = "k"});
  const Client& twin = queue({.key = "k"});
  const Client& impostor = queue({.key = "k", .body = "another order"});
  const Client& other = send({.key = "other"});

  EXPECT_EQ(faults.commits, commits + 1);
  EXPECT_EQ(first.heard(), "attempt");
  EXPECT_EQ(twin.heard(), "waiting");
  EXPECT_EQ(impostor.heard(), "key_reused");
  EXPECT_EQ(other.heard(), "attempt");
}

TEST_P(Twins, TakeTurnsInOrderOfArrivalWhileAttemptsHaveNoEffect) {
  const Client& first = send({.key = "k"});
  const Client& second = send({.key = "k"});
  const Client& third = send({.key = "k"});

  end(first, State::not_applied);
  EXPECT_EQ(second.heard(), "attempt");
  EXPECT_EQ(third.heard(), "waiting");

  end(second, State::completed);
  EXPECT_EQ(third.heard(), "replay");
}

TEST_P(Twins, AreNotSentAfterAnUnknownOutcome) {
  const Client& first = send({.key = "k"});
  const Client& twin = send({.key = "k"});
  end(first, State::unknown);
  EXPECT_EQ(twin.heard(), "outcome_unknown");
}

TEST_P(Twins, GiveUpAtTheirDeadlineAndNoSooner) {
  route.wait = 300ms;
  send({.key = "k"});
  const Client& twin = send({.key = "k"});

  pass(299ms);
  EXPECT_EQ(twin.heard(), "waiting");
  pass(1ms);
  EXPECT_EQ(twin.heard(), "in_flight");
}

TEST_P(Drains, EndWithTheLastWriteUnderALowerToken) {
  const Client& one = send({.fence = "f", .token = 33});
  const Client& two = send({.fence = "f", .token = 33});
  const Client& successor = send({.fence = "f", .token = 34});
  EXPECT_EQ(send({.fence = "f", .token = 33}).heard(), "stale_token");
  EXPECT_EQ(send({.fence = "elsewhere", .token = 34}).heard(), "attempt");

  end(two, State::completed);
  EXPECT_EQ(successor.heard(), "waiting");
  end(one, State::not_applied);
  EXPECT_EQ(successor.heard(), "attempt");
}

TEST_P(Drains, HoldBackEqualTokensAndReadsToo) {
  const Client& tokenless = send({.fence = "f"});
  const Client& raiser = send({.fence = "f", .token = 1});
  const Client& reader = send({.fence = "f", .token = 1, .is_read = true});
  EXPECT_EQ(raiser.heard(), "waiting");
  EXPECT_EQ(reader.heard(), "waiting");

  end(tokenless, State::completed);
  EXPECT_EQ(raiser.heard(), "attempt");
  EXPECT_EQ(reader.heard(), "read");
}

TEST_P(Drains, RefuseAWaiterAsSoonAsItIsOvertaken) {
  const Client& old = send({.fence = "f", .token = 33});
  const Client& overtaken = send({.fence = "f", .token = 34});
  const Client& newest = send({.fence = "f", .token = 35});
  EXPECT_EQ(overtaken.heard(), "stale_token");

  end(old, State::completed);
  EXPECT_EQ(newest.heard(), "attempt");
}

TEST_P(Drains, LeaveTheFenceRaisedWhenTheWaiterGivesUp) {
  send({.fence = "f", .token = 33});
  const Client& successor = send({.fence = "f", .token = 34});
  pass(route.wait);
  EXPECT_EQ(successor.heard(), "fence_draining");

  restart();
  EXPECT_EQ(send({.fence = "f", .token = 33}).heard(), "stale_token");
}

TEST_P(Drains, EndWhenAnUnknownAttemptSettlesButItsKeyStaysBlocked) {
  route.settle = 500ms;
  const Client& lost = send({.key = "k", .fence = "f", .token = 33});
  const Client& successor = send({.fence = "f", .token = 34});
  pass(5s);
  end(lost, State::unknown);

  pass(499ms);
  EXPECT_EQ(successor.heard(), "waiting");
  pass(1ms);
  EXPECT_EQ(successor.heard(), "attempt");
  EXPECT_EQ(send({.key = "k", .fence = "f", .token = 34}).heard(), "outcome_unknown");
}

TEST_P(Drains, StillWaitForAnUnknownAttemptWhoseResendWasAnswered) {
  route.on_unknown = OnUnknown::resend;
  route.settle = 10s;
  const Write write{.key = "k", .fence = "f", .token = 33};
  end(send(write), State::unknown);
  complete(write);

  const Client& successor = send({.fence = "f", .token = 34});
  EXPECT_EQ(successor.heard(), "waiting");
  pass(10s);
  EXPECT_EQ(successor.heard(), "attempt");
}

TEST_P(Drains, LetOnlyOneOfTwoWaitingTwinsThrough) {
  const Client& old = send({.fence = "f", .token = 33});
  const Client& first = send({.key = "k", .fence = "f", .token = 34});
  const Client& twin = send({.key = "k", .fence = "f", .token = 34});

  end(old, State::completed);
  EXPECT_EQ(first.heard(), "attempt");
  EXPECT_EQ(twin.heard(), "waiting");
  end(first, State::completed);
  EXPECT_EQ(twin.heard(), "replay");
}

TEST_P(Waiting, HasOneDeadlineHoweverOftenItsReasonChanges) {
  const Client& old = send({.fence = "f", .token = 33});
  send({.key = "k", .fence = "f", .token = 34});
  const Client& twin = send({.key = "k", .fence = "f", .token = 34});

  pass(route.wait - 1ms);
  end(old, State::completed);
  EXPECT_EQ(twin.heard(), "waiting");
  pass(1ms);
  EXPECT_EQ(twin.heard(), "in_flight");
}

TEST_P(Waiting, WakesOnlyTheFrontOfALineUntilAllCanGo) {
  const Client& first = send({.key = "k"});
  const Client& head = send({.key = "k"});
  std::vector<const Client*> behind;
  std::generate_n(std::back_inserter(behind), 20, [this] { return &send({.key = "k"}); });

  end(first, State::not_applied);
  pass(1s);
  EXPECT_EQ(head.heard(), "attempt");
  EXPECT_EQ(std::ranges::count(behind, 1, &Client::runs), 18);

  end(head, State::completed);
  EXPECT_EQ(std::ranges::count(behind, "replay", &Client::heard), 20);
}

TEST_P(Waiting, GoesOnBehindAHeadThatHasGivenUp) {
  const Client& old = send({.fence = "f", .token = 33});
  const Client& head = send({.fence = "f", .token = 34});
  pass(route.wait / 2);
  const Client& next = send({.fence = "f", .token = 34});
  pass(route.wait / 2);
  EXPECT_EQ(head.heard(), "fence_draining");

  end(old, State::completed);
  EXPECT_EQ(next.heard(), "attempt");
}

TEST_P(Waiting, DoesNotStartWithoutPatience) {
  route.wait = 0s;
  send({.key = "k", .fence = "f", .token = 33});
  EXPECT_EQ(send({.key = "k", .fence = "f", .token = 33}).heard(), "in_flight");
  EXPECT_EQ(send({.fence = "f", .token = 34}).heard(), "fence_draining");
}

TEST_P(Waiting, NeverAdmitsAClientThatHasLeft) {
  const Client& old = send({.fence = "f", .token = 33});
  Client& successor = send({.key = "k", .fence = "f", .token = 34});
  successor.leave();

  end(old, State::completed);
  EXPECT_EQ(successor.heard(), "fence_draining");
  EXPECT_EQ(count_rows("operations"), 1);
}

TEST_P(Waiting, HasRoomForMaxWaitersAndTakesItBackFromThoseWhoLeave) {
  limits.max_waiters = 2;
  restart();
  send({.key = "k"});
  Client& leaver = send({.key = "k"});
  send({.key = "k"});
  EXPECT_EQ(send({.key = "k"}).heard(), "overloaded");

  leaver.leave();
  pass(1s);
  EXPECT_EQ(engine().waiters(), 1U);
  EXPECT_EQ(send({.key = "k"}).heard(), "waiting");
}

TEST_P(Waiting, EndsWhenTheNodeStopsButAnswersAreStillRecorded) {
  const Client& first = send({.key = "k"});
  const Client& twin = send({.key = "k"});

  stop_waiting();
  EXPECT_EQ(twin.heard(), "in_flight");
  EXPECT_EQ(send({.key = "k"}).heard(), "in_flight");
  EXPECT_EQ(end(first, State::completed), "ok");

  restart();
  EXPECT_EQ(send({.key = "k"}).heard(), "replay");
}

}  // namespace
}  // namespace picket::test
