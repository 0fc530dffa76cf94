// What holds only of a shared store: there, a new node does not mean that the old one is dead.
#include "policy/state/liveness.hpp"
#include "proxy/ledger/commands/claims.hpp"
#include "proxy/ledger/queries/summary.hpp"
#include "tests/support/ledger_story.hpp"

namespace picket::test {
namespace {

using namespace std::chrono_literals;

class SharedLedger : public LedgerStory {
 protected:
  SharedLedger() : LedgerStory(std::make_unique<PostgresSite>()) {}

  /// In steps, so that the running node is never silent.
  void live_through(Duration span) {
    for (Duration passed{}; passed < span; passed += 1s) {
      pass(1s);
    }
  }
};

TEST_F(SharedLedger, TakesANodeForDeadAfterItsSilenceAndNoSooner) {
  const OperationId id = send({.key = "k"}).operation();
  restart();

  live_through(silence_until_death - 1s);
  EXPECT_EQ(state_of(id), "in_flight");
  live_through(1s + heartbeat_interval);
  EXPECT_EQ(state_of(id), "unknown");
  EXPECT_EQ(events(EventKind::unknown).size(), 1U);
}

TEST_F(SharedLedger, LeavesALivingNodeItsAttemptsWhenAnotherDies) {
  const OperationId dead = send({.key = "dead"}).operation();
  restart();
  const OperationId living = send({.key = "living"}).operation();

  live_through(2 * silence_until_death);
  EXPECT_EQ(state_of(dead), "unknown");
  EXPECT_EQ(state_of(living), "in_flight");
}

TEST_F(SharedLedger, FoldsTheTaskCountsOfDeadNodesIntoOneRow) {
  const Caller caller;
  for (const std::string name : {"a", "b"}) {
    must(ask(ledger::add_task, {caller, {name}, "pool"}));
    restart();
  }
  must(ask(ledger::cancel_tasks, {caller, {{"a"}}}));
  EXPECT_EQ(count_rows("task_counts"), 3);

  live_through(silence_until_death + heartbeat_interval);
  EXPECT_EQ(count_rows("task_counts"), 2);
  const TaskCounts counts = must(ask(ledger::count_pools, 1)).pools.at(0).counts;
  EXPECT_EQ(counts[TaskGroup::open], 1);
  EXPECT_EQ(counts[TaskGroup::cancelled], 1);
}

TEST_F(SharedLedger, GivesTheOthersTimeToReturnAfterAnOutage) {
  const OperationId id = send({.key = "k"}).operation();
  restart();

  pass(1min);
  live_through(heartbeat_interval);
  EXPECT_EQ(state_of(id), "in_flight");
  live_through(silence_until_doubt);
  EXPECT_EQ(state_of(id), "unknown");
}

TEST_F(SharedLedger, LetsNoNodeSendWhatItAdmittedBeforeALongSilence) {
  const Ticket old = send({.key = "old"}).admission().ticket;
  EXPECT_TRUE(engine().may_send(old, silence_until_doubt - 1ms));
  EXPECT_FALSE(engine().may_send(old, silence_until_doubt));

  pass(silence_until_doubt);
  const Ticket fresh = send({.key = "fresh"}).admission().ticket;
  EXPECT_TRUE(engine().may_send(fresh, silence_until_doubt));
  EXPECT_FALSE(engine().may_send(old, silence_until_doubt));
}

}  // namespace
}  // namespace picket::test
