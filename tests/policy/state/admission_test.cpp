// The one atomic step, and the fencing rules inside it.
#include "policy/state/admission.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "policy/base/spelling.hpp"
#include "tests/support/records.hpp"
#include "tests/support/results.hpp"
#include "tests/support/tables.hpp"

namespace picket::test {
namespace {

using namespace std::chrono_literals;

/// What the ledger holds when a request comes.
class Admitting : public testing::Test {
 protected:
  Ruling<Admission> rule(const Application& application) const {
    std::vector<FenceView> views;
    for (const Guard& guard : application.intent.guards) {
      const auto fence = std::ranges::find(fences, guard.fence, &Fence::name);
      views.push_back({.name = guard.fence,
                       .fence = fence != fences.end() ? &*fence : nullptr,
                       .holds = holds});
    }
    const Context context{.now = now, .node = this_node, .last = {.operation = OperationId{7}}};
    return admit(application.applicant, earlier ? &*earlier : nullptr, views, context);
  }

  Ruling<Admission> rule(const Write& write) const { return rule(Application(write, route)); }

  /// The decision, and each fence that is raised with it.
  static std::string words_for(const Ruling<Admission>& ruling) {
    std::string words;
    if (const auto* const admission = std::get_if<Admission>(&ruling.decision)) {
      words = describe(*admission);
    } else if (const auto* const wait = std::get_if<Wait>(&ruling.decision)) {
      words = "waits, else " + code_of(wait->otherwise);
    } else {
      words = code_of(std::get<Refusal>(ruling.decision));
    }
    EXPECT_EQ(ruling.changes.operations.size(), words == "attempt" ? 1U : 0U) << words;
    for (const Fence& fence : ruling.changes.fences) {
      add_word(words, fmt::format("{}={}", fence.name.text, number(fence.token)));
    }
    return words;
  }

  std::string heard(const Write& write) const { return words_for(rule(write)); }

  void expect(std::initializer_list<Row<Write>> rows) const {
    expect_rows<Write>([this](const Write& write) { return heard(write); }, rows);
  }

  Operation recorded(const Write& write) const { return rule(write).changes.operations.at(0); }
  Refusal refusal(const Write& write) const { return std::get<Refusal>(rule(write).decision); }

  Route route;
  Time now = start_time;
  std::vector<Fence> fences;
  std::vector<Hold> holds;
  std::optional<Operation> earlier;
};

TEST_F(Admitting, ToANewFenceCreatesItOnlyWithAnOutsideToken) {
  expect({
      {{.fence = "f"}, "attempt"},
      {{.fence = "f", .token = 34}, "attempt f=34"},
      {{.fence = "f", .token = 34, .is_read = true}, "read f=34"},
      {{.fence = "f", .token = 34, .needs_claim = true}, "no_claim"},
  });
}

TEST_F(Admitting, ToAnOutsideFenceComparesTokensAsNumbers) {
  fences = {outside_fence("f", 34)};
  expect({
      {{.fence = "f"}, "token_required"},
      {{.fence = "f", .token = 9}, "stale_token"},
      {{.fence = "f", .token = 33}, "stale_token"},
      {{.fence = "f", .token = 33, .is_read = true}, "stale_token"},
      {{.fence = "f", .token = 34}, "attempt"},
      {{.fence = "f", .token = 100}, "attempt f=100"},
      {{.fence = "f", .token = 34, .needs_claim = true}, "no_claim"},
  });
}

TEST_F(Admitting, ToATaskTakesOnlyTheLiveClaimsToken) {
  fences = {task_fence("f", 34)};
  expect({
      {{.fence = "f"}, "token_required"},
      {{.fence = "f", .token = 33}, "stale_token"},
      {{.fence = "f", .token = 34}, "attempt"},
      {{.fence = "f", .token = 34, .needs_claim = true}, "attempt"},
      {{.fence = "f", .token = 35}, "no_claim"},
  });
}

TEST_F(Admitting, ToATaskStopsTheMomentThatItsLeaseEndsInAnyWay) {
  const Write write{.fence = "f", .token = 34};
  fences = {task_fence("f", 34, Lease::live, now + 1ms)};
  EXPECT_EQ(heard(write), "attempt");
  now += 1ms;
  EXPECT_EQ(heard(write), "lease_ended");

  for (const Lease how : {Lease::expired, Lease::released, Lease::completed, Lease::revoked}) {
    fences = {task_fence("f", 34, how, never)};
    EXPECT_EQ(heard(write), "lease_ended");
  }
}

TEST_F(Admitting, NeverRevealsTheCurrentToken) {
  fences = {outside_fence("f", 987'654), task_fence("t", 987'654)};
  for (const Write& write :
       {Write{.fence = "f", .token = 1}, Write{.fence = "f"}, Write{.fence = "t", .token = 1},
        Write{.fence = "t", .token = 999'999}}) {
    EXPECT_EQ(refusal(write).detail().find("987654"), std::string::npos);
    EXPECT_FALSE(refusal(write).members);
  }
}

TEST_F(Admitting, RaisesAtOnceAndThenWaitsForLowerTokensOnly) {
  fences = {outside_fence("f", 33)};
  holds = {hold_on("f", 33)};
  expect({
      {{.fence = "f", .token = 33}, "attempt"},
      {{.fence = "f", .token = 34}, "waits, else fence_draining f=34"},
      {{.fence = "f", .token = 34, .is_read = true}, "waits, else fence_draining f=34"},
  });
}

TEST_F(Admitting, WaitsUntilTheLastUnknownAttemptHasSettled) {
  const Write write{.fence = "f", .token = 34};
  fences = {outside_fence("f", 34)};
  holds = {hold_on("f", 0, now + 9s), hold_on("f", 33, now + 5s), hold_on("f", 34)};
  const Wait wait = std::get<Wait>(rule(write).decision);
  EXPECT_EQ(wait.until, now + 9s);
  EXPECT_EQ(wait.topic, topic_of(FenceName{"f"}));

  now += 9s;
  EXPECT_EQ(heard(write), "attempt");
}

TEST_F(Admitting, ToSeveralFencesRaisesAllOrNone) {
  const auto to_both = [this](std::int64_t token) {
    Application application({.fence = "a", .token = token}, route);
    application.intent.guards.push_back({.fence = {"b"}});
    return words_for(rule(application));
  };
  fences = {outside_fence("a", 10), outside_fence("b", 20)};
  expect_rows<std::int64_t>(to_both,
                            {{15, "stale_token"}, {20, "attempt a=20"}, {21, "attempt a=21 b=21"}});
}

TEST_F(Admitting, KeepsASecretInsideItsPrefixEvenThroughAnotherFencesKey) {
  const auto as_crawler = [this](const Write& write) {
    Application application(write, route);
    application.caller.prefix = "crawl/";
    return words_for(rule(application));
  };
  EXPECT_EQ(as_crawler({.fence = "crawl/1", .token = 1}), "attempt crawl/1=1");
  EXPECT_EQ(as_crawler({.fence = "crawler", .token = 1}), "forbidden");

  earlier = operation_of({.key = "k", .fence = "pay/1"}, {State::completed});
  EXPECT_EQ(as_crawler({.key = "k"}), "forbidden");
}

TEST_F(Admitting, BoundsTheUnsettledAttemptsBehindOneFence) {
  holds.assign(max_holds, hold_on("f", 0));
  EXPECT_EQ(heard({.fence = "f"}), "overloaded");
  holds.back().until = now;
  EXPECT_EQ(heard({.fence = "f"}), "attempt");
}

TEST_F(Admitting, RecordsTheAttemptWithTheRoutesTerms) {
  route.settle = 7s;
  route.keep_response = 8s;
  route.keep_key = 9s;
  const Ruling<Admission> ruling = rule({.key = "k", .fence = "f", .token = 34});
  const Operation& operation = ruling.changes.operations.at(0);
  const Ticket ticket = std::get<Admission>(ruling.decision).ticket;

  EXPECT_EQ(operation.id, OperationId{8});
  EXPECT_EQ(operation.state(), State::in_flight);
  EXPECT_EQ(operation.key, Key{"k"});
  EXPECT_EQ(operation.keep_response, 8s);
  EXPECT_EQ(operation.keep_key, 9s);
  EXPECT_EQ(operation.attempts.at(0).settle, 7s);
  EXPECT_EQ(ticket.operation, operation.id);
  EXPECT_EQ(ticket.attempt, operation.attempts.at(0).id);
  EXPECT_EQ(holds_of(operation), (std::vector<Hold>{{{"f"}, never, operation.id, Token{34}}}));
}

TEST_F(Admitting, ARetryDependsOnTheStateOfItsOperation) {
  const auto retry_after = [this](State state) {
    earlier = operation_of({.key = "k"}, {state});
    return heard({.key = "k"});
  };
  expect_rows<State>(retry_after, {
                                      {State::in_flight, "waits, else in_flight"},
                                      {State::completed, "replay"},
                                      {State::not_applied, "attempt"},
                                      {State::unknown, "outcome_unknown"},
                                  });
}

TEST_F(Admitting, AHeldKeyRefusesAnotherRequestOrCredential) {
  for (const State state : {State::in_flight, State::completed, State::unknown}) {
    earlier = operation_of({.key = "k"}, {state});
    expect({
        {{.key = "k", .body = "other"}, "key_reused"},
        {{.key = "k", .credential = "bob"}, "key_other_credential"},
        {{.key = "k", .body = "other", .credential = "bob"}, "key_reused"},
    });
    EXPECT_EQ(refusal({.key = "k", .credential = "bob"}).members->value("state", ""), spell(state));
  }
}

TEST_F(Admitting, ReplaysToAnotherCredentialForTheLiveClaimOrIfTheRouteAllows) {
  earlier = operation_of({.key = "k", .fence = "t", .token = 33}, {State::completed});
  fences = {task_fence("t", 34), task_fence("other", 35)};
  expect({
      {{.key = "k", .fence = "t", .token = 34, .credential = "bob"}, "replay"},
      {{.key = "k", .fence = "t", .token = 33, .credential = "bob"}, "key_other_credential"},
      {{.key = "k", .fence = "other", .token = 35, .credential = "bob"}, "key_other_credential"},
  });

  const Write successor{.key = "k", .fence = "t", .token = 34, .credential = "bob"};
  fences = {outside_fence("t", 34)};
  EXPECT_EQ(heard(successor), "key_other_credential");
  route.replay_to = ReplayTo::anyone;
  EXPECT_EQ(heard(successor), "replay");
}

TEST_F(Admitting, ChecksTheKeyBeforeTheFence) {
  earlier = operation_of({.key = "k", .fence = "f", .token = 33}, {State::completed});
  fences = {outside_fence("f", 34)};
  holds = {hold_on("f", 33)};
  expect({
      {{.key = "k", .fence = "f", .token = 33}, "stale replay"},
      {{.key = "k", .fence = "f"}, "stale replay"},
      {{.key = "k", .fence = "f", .token = 34}, "replay"},
      {{.key = "k", .fence = "f", .token = 35}, "replay f=35"},
      {{.key = "k", .fence = "f", .token = 33, .body = "other"}, "key_reused"},
  });
}

TEST_F(Admitting, AKeyOutlastsItsResponseAndIsThenFreeBeforeAnySweep) {
  earlier = operation_of({.key = "k"}, {State::completed});
  now = start_time + route.keep_response;
  EXPECT_EQ(heard({.key = "k"}), "response_gone");
  EXPECT_EQ(refusal({.key = "k"}).members->value("original_status", 0), 201);

  now = start_time + route.keep_key;
  EXPECT_EQ(recorded({.key = "k"}).id, OperationId{8});
}

TEST_F(Admitting, AfterNoEffectContinuesTheOperationOnlyForTheSameRequest) {
  earlier = operation_of({.key = "k"}, {State::not_applied});
  const auto id_for = [this](const Write& write) { return to_string(recorded(write).id); };
  expect_rows<Write>(id_for, {
                                 {{.key = "k"}, "op_7"},
                                 {{.key = "k", .body = "other"}, "op_8"},
                                 {{.key = "k", .credential = "bob"}, "op_8"},
                                 {{.key = "k", .fence = "f"}, "op_8"},
                             });
}

TEST_F(Admitting, AResendPassesTheFenceLikeAnyWrite) {
  route.on_unknown = OnUnknown::resend;
  earlier = operation_of({.key = "k", .fence = "f", .token = 33}, {State::unknown});
  holds = holds_of(*earlier);
  fences = {outside_fence("f", 33)};
  expect({
      {{.key = "k", .fence = "f", .token = 32}, "stale_token"},
      {{.key = "k", .fence = "f", .token = 33}, "attempt"},
      {{.key = "k", .fence = "f", .token = 34}, "waits, else fence_draining f=34"},
  });
}

TEST_F(Admitting, BoundsAnOperationsAttemptsWithoutForgettingAnUnknownOne) {
  route.on_unknown = OnUnknown::resend;
  Operation& operation = earlier.emplace(operation_of({.key = "k"}, {State::unknown}));
  for (std::size_t resend = 0; resend < 2 * max_attempts; ++resend) {
    operation = recorded({.key = "k"});
    operation.attempts.back().state = State::not_applied;
  }
  EXPECT_EQ(operation.attempts.size(), max_attempts);
  EXPECT_EQ(operation.attempts.front().state, State::unknown);
  EXPECT_EQ(operation.attempts.back().id.number, 2 * max_attempts + 1);

  for (Attempt& attempt : operation.attempts) {
    attempt.state = State::unknown;
  }
  EXPECT_EQ(heard({.key = "k"}), "outcome_unknown");
}

}  // namespace
}  // namespace picket::test
