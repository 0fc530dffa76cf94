// A damaged record refuses what needs it, never passes for absent, and stops nothing else.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "proxy/ledger/commands/claims.hpp"
#include "proxy/ledger/commands/operations.hpp"
#include "proxy/ledger/commands/probes.hpp"
#include "proxy/ledger/queries/operations.hpp"
#include "tests/support/ledger_story.hpp"

namespace picket::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

class DamagedRecords : public AnyStoreStory {
 protected:
  /// Runs the statement behind the node's back, and starts another, which has no row in memory.
  void tamper(const std::string& statement, std::initializer_list<ledger::Value> values = {}) {
    inspect([&](ledger::Transaction& transaction) {
      transaction.reader().sql(ledger::Sees::all).execute(statement, values);
    });
    restart();
  }

  void shorten(const std::string& table, const std::string& rows) {
    tamper("UPDATE " + table + " SET record = substr(record, 1, 3) WHERE " + rows);
  }

  Checked<ledger::TaskCard> claim(const std::string& task, std::optional<Key> key = {}) {
    return ask(ledger::claim, {caller, FenceName{task}, "", "worker", 1min, std::move(key)});
  }

  /// In pages of one, so that a damaged row is all of a page.
  template <class Item, class Filter>
  std::size_t count_listed(ledger::Query<ledger::Page<Item>, Filter> query, Filter filter) {
    filter.limit = 1;
    for (std::size_t count = 0;;) {
      const ledger::Page<Item> page = must(ask(query, filter));
      count += page.items.size();
      if (!page.next) {
        return count;
      }
      if constexpr (requires { filter.cursor; }) {
        filter.cursor.after = std::stoll(*page.next);
      } else {
        filter.after = *page.next;
      }
    }
  }

  Caller caller{.role = Role::operator_};
};
RUN_ON_EACH_STORE(DamagedRecords);

TEST_P(DamagedRecords, OfAnOperationRefuseItsKeyAndAreNamedOnce) {
  const OperationId id = complete({.key = "bad", .fence = "f", .token = 1});
  complete({.key = "good"});
  shorten("operations", "key = 'bad'");
  EXPECT_EQ(send({.key = "bad"}).heard(), "ledger_unavailable");
  EXPECT_EQ(send({.key = "good"}).heard(), "replay");
  EXPECT_EQ(count_listed(ledger::list_operations, {caller}), 1U);
  EXPECT_FALSE(ask(ledger::show_operation, {caller, id}).error().should_retry);

  pass(route.keep_key);
  EXPECT_EQ(count_rows("operations"), 1) << "the sweep takes the other";
  EXPECT_EQ(send({.key = "bad"}).heard(), "ledger_unavailable");
  EXPECT_EQ(send({.key = "new", .fence = "f", .token = 2}).heard(), "attempt");
  EXPECT_THAT(log, ElementsAre(HasSubstr(fmt::format(
                       R"(table operations, id {0} (op_{0}, key "bad", fence "f"))", number(id)))));

  tamper("DELETE FROM operations WHERE key = 'bad'");
  EXPECT_EQ(send({.key = "bad"}).heard(), "attempt");
}

TEST_P(DamagedRecords, ThatReadAsAnotherRowDoNotPassForAbsent) {
  const OperationId id = complete({.key = "a", .fence = "a", .token = 5});
  complete({.key = "b", .fence = "b", .token = 1});
  tamper("UPDATE fences SET record = (SELECT record FROM fences WHERE name = 'b')");
  EXPECT_EQ(send({.fence = "a", .token = 4}).heard(), "ledger_unavailable");

  Operation operation = must(ask(ledger::show_operation, {caller, id})).operation;
  operation.key_hash.bytes.back() ^= 1U;
  tamper("UPDATE operations SET record = $1 WHERE key = 'a'",
         {ledger::Blob{ledger::encode(operation)}});
  EXPECT_EQ(send({.key = "a"}).heard(), "ledger_unavailable");
}

TEST_P(DamagedRecords, LeaveNoRowThatWasNamedBesideThemLookingAbsent) {
  complete({.key = "k", .fence = "bad", .token = 1});
  shorten("fences", "name = 'bad'");
  const Client& first = queue({.key = "k", .fence = "bad", .token = 1});
  const Client& second = queue({.key = "other", .fence = "bad"});
  EXPECT_EQ(send({.key = "k"}).heard(), "replay");
  EXPECT_EQ(first.heard(), "ledger_unavailable");
  EXPECT_EQ(second.heard(), "ledger_unavailable");
}

TEST_P(DamagedRecords, OfAWriteInFlightKeepItsFenceHeldThroughRecovery) {
  const Token token = must(claim("task")).fence.token;
  const Client& write = send({.key = "k", .fence = "task", .token = number(token)});
  shorten("operations", "id = 1");
  EXPECT_EQ(end(write, State::completed), "ledger_unavailable");
  for (int second = 0; second < 20; ++second) {
    pass(1s);
  }
  const Renewal renewal{{caller, {"task"}, token}};
  EXPECT_THAT(must(ask(ledger::renew, renewal)).unresolved, ElementsAre(write.operation()));
  EXPECT_THAT(
      must(ask(ledger::list_tasks, {{.caller = caller, .limit = 1}})).items.at(0).unresolved,
      ElementsAre(write.operation()));
  pass(1h);
  EXPECT_EQ(code_of(claim("task")), "fence_draining");
  EXPECT_EQ(code_of(claim("other")), "ok");
  EXPECT_EQ(log.size(), 1U);
}

TEST_P(DamagedRecords, KeepNoOtherFromItsSweepOrItsProbeHoweverManyTheyAre) {
  for (int index = 0; index < 600; ++index) {
    queue({.key = std::to_string(index)});
  }
  complete({.key = "good"});
  tamper(
      "UPDATE operations SET record = substr(record, 1, 3), due_at = 1, probe_at = 1 WHERE id <= "
      "600");
  EXPECT_TRUE(must(ask(ledger::take_due_probes, ProbesOut())).orders.empty());
  pass(route.keep_key);
  EXPECT_EQ(count_rows("operations"), 600);
}

TEST_P(DamagedRecords, OfTasksAreRefusedAndPassedOverByPoolsAndLists) {
  for (const char* const name : {"a", "b", "c", "d"}) {
    must(ask(ledger::add_task, {caller, {name}, "pool"}));
  }
  const Token token = must(claim("a")).fence.token;
  shorten("fences", "name IN ('a', 'b')");
  EXPECT_EQ(send({.fence = "a", .token = number(token)}).heard(), "ledger_unavailable");
  EXPECT_EQ(code_of(claim("b")), "ledger_unavailable");
  pass(2min);
  EXPECT_EQ(must(ask(ledger::claim, {caller, {}, "pool", "worker", 1min})).fence.name.text, "c");
  EXPECT_EQ(count_listed(ledger::list_fences, {caller}), 2U);
  EXPECT_EQ(must(ask(ledger::list_tasks, {{.caller = caller, .limit = 2}})).next, "b");
  EXPECT_THAT(log, ElementsAre(HasSubstr(R"(table fences, name "a")"), HasSubstr(R"("b")")));
}

TEST_P(DamagedRecords, OfAnAnswerRefuseItsReplayUntilAnOperatorGivesAnother) {
  const OperationId id = complete({.key = "damaged"});
  complete({.key = "lost"});
  tamper("UPDATE responses SET head = substr(head, 1, 3)");
  tamper("DELETE FROM responses WHERE operation = 2");
  EXPECT_EQ(send({.key = "damaged"}).heard(), "ledger_unavailable");
  EXPECT_EQ(send({.key = "lost"}).heard(), "ledger_unavailable");
  EXPECT_EQ(must(ask(ledger::show_operation, {caller, id})).kept.response, nullptr);
  EXPECT_THAT(log, ElementsAre(HasSubstr("responses, operation 1"), HasSubstr("operation 2")));

  const auto given = std::make_shared<const Response>(make_response(200, "text/plain", "given"));
  must(ask(ledger::resolve, {caller, id, true, "seen", given}));
  EXPECT_EQ(send({.key = "damaged"}).admission().response->body, "given");
}

TEST_P(DamagedRecords, OfAReceiptGrantNoSecondClaim) {
  must(claim("task", Key{"k"}));
  shorten("claim_receipts", "due_at > 0");
  pass(2min);
  EXPECT_EQ(code_of(claim("task", Key{"k"})), "ledger_unavailable");
  EXPECT_EQ(code_of(claim("task", Key{"another"})), "ok");
  EXPECT_THAT(log, ElementsAre(HasSubstr("table claim_receipts")));
}

TEST_P(DamagedRecords, OfEventsAndFindingsAreLeftOutOfTheirLists) {
  for (const char* const key : {"a", "b", "c", "d"}) {
    end(send({.key = key, .body = key}), State::unknown);
  }
  shorten("events", "id <= 2");
  shorten("findings", "id <= 3");
  EXPECT_EQ(count_listed(ledger::list_events, {caller}), 2U);
  EXPECT_EQ(count_listed(ledger::list_findings, {caller}), 1U);
  EXPECT_EQ(log.size(), 5U);
}

}  // namespace

}  // namespace picket::test
