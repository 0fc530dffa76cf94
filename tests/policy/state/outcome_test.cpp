// How an attempt ends, and for how long that binds its key and its fence.
#include "policy/state/outcome.hpp"

#include <fmt/format.h>

#include "policy/base/spelling.hpp"
#include "policy/base/units.hpp"
#include "policy/routing/answer.hpp"
#include "policy/state/retention.hpp"
#include "tests/support/records.hpp"
#include "tests/support/requests.hpp"
#include "tests/support/tables.hpp"

namespace picket::test {
namespace {

using namespace std::chrono_literals;
using enum State;

constexpr Time later = start_time + 10s;

Write keyed() { return {.key = "k", .fence = "f", .token = 33}; }
Write keyless() { return {.fence = "f", .token = 33}; }

auto states_on(const Route& route, std::string_view headers = "") {
  return [route, headers](unsigned status) {
    const Request request{.place = {.route = &route}};
    return spell(
        judge(request, Answer(request, {.status = status, .headers = headers_of(headers)})).state);
  };
}

Changes changes_for(const Operation& operation, const Report& report) {
  return close_attempt(operation, report, later);
}

/// Reports the end of one of the operation's attempts.
Changes report_on(const Operation& operation, std::size_t attempt, State state) {
  Report report{.ticket = {operation.id, operation.attempts.at(attempt).id}, .state = state};
  if (state == completed) {
    report.status = 200;
    report.response = std::make_shared<const Response>();
  }
  return changes_for(operation, report);
}

Changes after_death_of(NodeId node, const Operation& operation) {
  return abandon_attempts(operation, [node](NodeId other) { return other == node; }, later);
}

/// The operation's new state, whether it holds its fence, and the events.
std::string words_for(const Changes& changes) {
  std::string words;
  for (const Operation& operation : changes.operations) {
    add_word(words, spell(operation.state()));
    for (const Hold& hold : holds_of(operation)) {
      add_word(words,
               "holds=" + format_duration(hold.until == never ? forever : hold.until - start_time));
    }
  }
  for (const Event& event : changes.events) {
    add_word(words, fmt::format("event={}", spell(event.kind)));
  }
  return words;
}

std::string lifetime_of(const Operation& operation) {
  const Time expiry = expires_at(operation);
  return expiry == never ? "for ever" : format_duration(expiry - start_time);
}

TEST(Answers, CompleteAWriteUnlessTheyAreClientErrorsOrAGatewaysDoubt) {
  expect_rows<unsigned>(states_on({}), {
                                           {200, "completed"},
                                           {303, "completed"},
                                           {400, "not_applied"},
                                           {498, "not_applied"},
                                           {500, "completed"},
                                           {507, "completed"},
                                           {502, "unknown"},
                                           {503, "unknown"},
                                           {504, "unknown"},
                                       });
}

TEST(Answers, WithRetryAfterHadNoEffectOnlyAsA503) {
  expect_rows<unsigned>(states_on({}, "Retry-After: 1"),
                        {{202, "completed"}, {503, "not_applied"}, {504, "unknown"}});
}

TEST(Answers, FollowAStatusBeforeAClassAndDoubtBeforeNoEffect) {
  expect_rows<unsigned>(
      states_on({.not_applied_on = {{4, 501, 507}}, .unknown_on = {{408, 5, 507}}}),
      {
          {404, "not_applied"},
          {408, "unknown"},
          {500, "unknown"},
          {501, "not_applied"},
          {507, "unknown"},
      });
  expect_rows<unsigned>(states_on({.not_applied_on = {{401, 429}}}),
                        {{402, "completed"}, {429, "not_applied"}});
}

TEST(Answers, AreRecordedWithoutCookies) {
  const ResponseHead head =
      recorded_head({.headers = headers_of("set-cookie: a=1\nETag: x\nSet-Cookie: b=2")});
  ASSERT_EQ(head.headers.size(), 1U);
  EXPECT_EQ(head.headers[0].name, "ETag");
}

TEST(Reports, FreeTheFenceUnlessTheOutcomeIsUnknown) {
  const auto ending = [](State state) {
    return words_for(report_on(operation_of(keyed(), {in_flight}), 0, state));
  };
  expect_rows<State>(ending, {
                                 {completed, "completed"},
                                 {not_applied, "not_applied"},
                                 {unknown, "unknown holds=130s event=unknown"},
                             });
}

TEST(Reports, OnAResendLeaveTheEarlierAttemptUnknown) {
  const auto ending = [](State state) {
    return words_for(report_on(operation_of(keyed(), {unknown, in_flight}), 1, state));
  };
  expect_rows<State>(ending, {
                                 {completed, "completed holds=2m"},
                                 {not_applied, "unknown holds=2m"},
                                 {unknown, "unknown holds=2m holds=130s event=unknown"},
                             });
}

TEST(Reports, ThatCompleteAnOperationGiveItTheirAnswer) {
  const Changes changes = report_on(operation_of(keyed(), {in_flight}), 0, completed);
  const Operation& operation = changes.operations.at(0);
  EXPECT_EQ(changes.responses.size(), 1U);
  EXPECT_TRUE(operation.has_response);
  EXPECT_EQ(operation.status, 200U);
  EXPECT_EQ(operation.completed_at, later);
}

TEST(Reports, ChangeNothingIfRepeatedOrForAnotherNodesAttempt) {
  EXPECT_EQ(words_for(report_on(operation_of(keyed(), {unknown}), 0, completed)), "");

  const Operation operation = operation_of(keyed(), {in_flight});
  Report stray{.ticket = {operation.id, operation.attempts.at(0).id}, .state = not_applied};
  stray.ticket.attempt.node = NodeId{2};
  EXPECT_EQ(words_for(changes_for(operation, stray)), "");
}

TEST(Reports, FromANodeTakenForDeadAreRecordedAndRaiseAnEvent) {
  const Operation abandoned =
      after_death_of(this_node, operation_of(keyed(), {in_flight})).operations.at(0);
  EXPECT_EQ(words_for(report_on(abandoned, 0, completed)), "completed event=late_answer");
  EXPECT_EQ(words_for(report_on(abandoned, 0, not_applied)), "not_applied event=late_answer");
}

TEST(Reports, ThatComeLateNeverReplaceTheAnswerThatWasGiven) {
  Operation operation = operation_of(keyed(), {unknown, completed});
  operation.attempts.at(0).is_reported = false;
  const Changes changes = report_on(operation, 0, completed);
  EXPECT_TRUE(changes.responses.empty());
  EXPECT_EQ(changes.operations.at(0).status, 201U);
  EXPECT_EQ(changes.operations.at(0).completed_at, start_time);
}

TEST(DeadNodes, LeaveOnlyTheirOwnAttemptsInFlightUnknown) {
  const Operation operation = operation_of(keyed(), {in_flight});
  EXPECT_EQ(words_for(after_death_of(this_node, operation)), "unknown holds=130s event=unknown");
  EXPECT_EQ(words_for(after_death_of(NodeId{2}, operation)), "");
  EXPECT_EQ(words_for(after_death_of(this_node, operation_of(keyed(), {unknown}))), "");
}

TEST(UnknownOutcomes, InviteARetryOnlyWithAKeyAndSomethingToGain) {
  const auto invites = [](OnUnknown rule, bool has_key, State state) {
    return outcome_unknown({.on_unknown = rule}, has_key, {.state = state, .cause = "silence"})
        .should_retry;
  };
  EXPECT_TRUE(invites(OnUnknown::hold, true, in_flight));
  EXPECT_TRUE(invites(OnUnknown::resend, true, unknown));
  EXPECT_FALSE(invites(OnUnknown::hold, true, unknown));
  EXPECT_FALSE(invites(OnUnknown::hold, false, in_flight));
  EXPECT_FALSE(invites(OnUnknown::resend, false, unknown));
}

TEST(Retention, NeverEndsForAnAttemptInFlightOrAnUnknownKey) {
  expect_rows<Operation>(lifetime_of,
                         {
                             {operation_of(keyed(), {in_flight}), "for ever"},
                             {operation_of(keyless(), {in_flight}), "for ever"},
                             {operation_of(keyed(), {unknown}), "for ever"},
                             {operation_of(keyed(), {unknown, not_applied}), "for ever"},
                             {operation_of(keyed(), {unknown, completed}), "30d"},
                             {operation_of(keyed(), {completed}), "30d"},
                             {operation_of(keyed(), {not_applied}), "30d"},
                             {operation_of(keyless(), {unknown}), "30d"},
                         });
}

TEST(Retention, LastsWhileAnAttemptStillHoldsItsFence) {
  Operation operation = operation_of(keyless(), {unknown});
  operation.keep_key = 1s;
  EXPECT_EQ(lifetime_of(operation), "2m");
  operation.attempts.at(0).settle = forever;
  EXPECT_EQ(lifetime_of(operation), "for ever");
}

TEST(Retention, EndsForTheResponseAndThenForTheKey) {
  Operation operation = operation_of(keyed(), {completed});
  EXPECT_TRUE(keeps_response(operation, start_time + 24h - 1ms));
  EXPECT_FALSE(keeps_response(operation, start_time + 24h));
  EXPECT_EQ(due_at(operation), start_time + 24h);

  operation.has_response = false;
  EXPECT_FALSE(keeps_response(operation, start_time));
  EXPECT_TRUE(holds_key(operation, start_time + 30 * 24h - 1ms));
  EXPECT_FALSE(holds_key(operation, start_time + 30 * 24h));
  EXPECT_EQ(due_at(operation), start_time + 30 * 24h);
}

}  // namespace
}  // namespace picket::test
