// A task's life: added, claimed, renewed, released or completed, and reopened.

#include <gtest/gtest.h>

#include "tests/support/transcript.hpp"

namespace picket::test {
namespace {

TEST(Tasks, AreAddedOnlyOnce) {
  expect_transcript(R"(
    add t payload=7
    add t payload=8 max_claims=1 pool=other  -> no change
    task t                                   -> open claims=0 payload=7
    claim pool=default                       -> t, token 1
    release t 1
    task t                                   -> open claims=1 payload=7
  )");
}

TEST(Claims, MakeAnUnknownTaskInNoPoolAndTakeTokensFromOneCounter) {
  expect_transcript(R"(
    claim a             -> token 1
    claim b             -> token 2
    release a 1
    claim pool=default  -> waits, else not_found
    claim a             -> token 3
  )");
}

TEST(Claims, ExcludeEveryoneUntilTheLeaseEnds) {
  expect_transcript(R"(
    claim t owner=ann  -> token 1
    after 29s
    claim t owner=bob  -> waits 1s, else task_held owner=ann expires_in_ms=1000
    claim t owner=ann  -> waits 1s, else task_held owner=ann expires_in_ms=1000
    after 1s
    task t             -> open claims=1
    claim t owner=bob  -> token 2
    events             -> claim by ann, lease_expired by ann, takeover by bob (from ann)
  )");
}

TEST(Claims, AreRenewedFromNowAndRememberTheirTtl) {
  expect_transcript(R"(
    claim t ttl=10s  -> token 1
    after 9s
    renew t 1
    task t           -> claimed by ann for 10s claims=1
    renew t 1 ttl=1m
    after 59s
    renew t 1
    task t           -> claimed by ann for 1m claims=1
  )");
}

TEST(Claims, AreRenewedOrEndedOnlyWithTheLiveToken) {
  expect_transcript(R"(
    claim t            -> token 1
    after 30s
    renew t 1          -> lease_ended
    release t 1        -> lease_ended
    complete t 1       -> lease_ended

    claim t owner=bob  -> token 2
    renew t 1          -> stale_token
    release t 1        -> stale_token
    complete t 1       -> stale_token
    renew t 3          -> no_claim
    release t 3        -> no_claim
    complete t 3       -> no_claim
    renew other 2      -> no_claim
    task t             -> claimed by bob for 30s claims=2
  )");
}

TEST(Claims, LeaveAnEventWhenTheyAreRefused) {
  expect_transcript(R"(
    renew t 1     -> no_claim
    complete t 1  -> no_claim
    events        -> refusal (no_claim: renew), refusal (no_claim: complete)
  )");
}

TEST(Claims, ThatAreReleasedOpenTheTaskAndKeepTheFirstError) {
  expect_transcript(R"(
    claim t                   -> token 1
    release t 1 error=first
    release t 1 error=second  -> no change
    task t                    -> open claims=1 error=first
    events                    -> claim by ann, release by ann (first)
    renew t 1                 -> lease_ended
    complete t 1              -> lease_ended
  )");
}

TEST(Claims, ThatAreCompletedFinishTheTaskAndKeepTheFirstResult) {
  expect_transcript(R"(
    claim t                -> token 1
    complete t 1 result=1
    complete t 1 result=2  -> no change
    task t                 -> completed claims=1 result=1
    events                 -> claim by ann, complete by ann
    renew t 1              -> lease_ended state=completed
    release t 1            -> lease_ended state=completed
    claim t                -> task_finished state=completed
  )");
}

TEST(Claims, LetOnlyTheLiveTokenWrite) {
  expect_transcript(R"(
    claim t                -> token 1
    after 30s
    write fence=t token=1  -> lease_ended
    claim t                -> token 2
    write fence=t token=1  -> stale_token
    write fence=t token=3  -> no_claim
    write fence=t          -> token_required
    write fence=t token=2  -> sends op_1
  )");
}

TEST(Claims, GiveASuccessorTheReplayUnderItsOwnCredential) {
  expect_transcript(R"(
    claim t                                     -> token 1
    write key=k fence=t token=1 credential=ann  -> sends op_1
    report op_1 completed
    after 30s
    write key=k fence=t token=1 credential=bob  -> key_other_credential state=completed
    claim t owner=bob                           -> token 2
    write key=k fence=t token=2 credential=bob  -> replays 201 made
  )");
}

TEST(Claims, WaitForTheOldHoldersWrite) {
  expect_transcript(R"(
    claim t                -> token 1
    write fence=t token=1  -> sends op_1
    release t 1
    task t                 -> open claims=1 unresolved=op_1
    claim t                -> waits, else fence_draining
    report op_1 completed
    claim t                -> token 2
    task t                 -> claimed by ann for 30s claims=2
  )");
}

TEST(Claims, WaitForAnUnknownWriteToSettleAndAreToldOfIt) {
  expect_transcript(R"(
    route settle=2m
    claim t                     -> token 1
    lose key=k fence=t token=1  -> op_1
    after 30s
    claim t                     -> waits 90s, else fence_draining
    after 90s
    claim t                     -> token 2
    task t                      -> claimed by ann for 30s claims=2 unresolved=op_1
  )");
}

TEST(Claims, MakeTheTaskAtOnceSoThatWritesWithNoTokenCannotKeepItDraining) {
  expect_transcript(R"(
    write fence=t  -> sends op_1
    claim t        -> waits, else fence_draining
    write fence=t  -> token_required
    report op_1 completed
    claim t        -> token 1
  )");
}

TEST(Claims, EndAtARestoreAndWaitForItsPause) {
  expect_transcript(R"(
    claim t       -> token 1
    start_over 2m
    renew t 1     -> lease_ended
    claim t       -> waits 2m, else fence_draining
    claim pool=p  -> waits 2m, else fence_draining
    write key=k   -> waits 2m, else fence_draining
    after 2m
    claim t       -> token 2
  )");
}

TEST(Tasks, FailWhenTheirClaimsAreUsedUpUntilTheyAreReopened) {
  expect_transcript(R"(
    add t max_claims=2 payload=7
    claim t  -> token 1
    release t 1
    claim t  -> token 2
    events   -> claim by ann, release by ann, claim by ann
    after 30s
    claim t  -> task_finished state=failed
    events   -> lease_expired by ann, task_failed by ann (all 2 claims are used up)

    reopen t
    claim t  -> token 3
    release t 3
    task t   -> open claims=3 payload=7
    claim t  -> token 4
    release t 4
    task t   -> failed claims=4 payload=7
  )");
}

TEST(Tasks, CanBeCompletedByTheirLastClaim) {
  expect_transcript(R"(
    add t max_claims=1
    claim t  -> token 1
    complete t 1
    task t   -> completed claims=1
  )");
}

TEST(Tasks, ThatAreReopenedLoseTheirLeaseAndResult) {
  expect_transcript(R"(
    reopen t               -> not_found
    claim t                -> token 1
    reopen t note=stuck
    events                 -> claim by ann, reopen (stuck)
    write fence=t token=1  -> lease_ended

    claim t                -> token 2
    complete t 2 result=1
    reopen t
    task t                 -> open claims=2
    complete t 2 result=1  -> lease_ended  # a late repeat must not be told that it stands
  )");
}

TEST(Tasks, ThatHaveFinishedLoseTheirTextsInTimeButNeverTheirToken) {
  expect_transcript(R"(
    add t payload=7
    claim t                -> token 1
    complete t 1 result=8
    after 59m
    sweep
    task t                 -> completed claims=1 payload=7 result=8
    after 1m
    sweep
    task t                 -> completed claims=1
    write fence=t token=1  -> lease_ended
  )");
}

TEST(Pools, GiveTheOldestTaskThatHasDrained) {
  expect_transcript(R"(
    add c pool=p
    add a pool=p
    add b pool=p
    claim pool=p          -> c, token 1
    lose fence=c token=1  -> op_1
    release c 1
    claim pool=p ttl=1h   -> a, token 2
    claim pool=p ttl=1h   -> b, token 3
    claim pool=p          -> waits, else not_found
    release b 3
    after 2m
    claim pool=p          -> c, token 4
  )");
}

TEST(Receipts, GiveTheSameClaimOnlyWhileItIsLive) {
  expect_transcript(R"(
    claim t key=k      -> token 1
    claim t key=k      -> token 1 again
    after 30s
    claim t key=k      -> lease_ended
    claim t owner=bob  -> token 2
    claim t key=k      -> lease_ended
  )");
}

TEST(Receipts, BelongToOneOwnerAndOneTarget) {
  expect_transcript(R"(
    add t
    add u
    claim t key=k                       -> token 1
    claim u key=k                       -> key_reused
    claim pool=default key=k            -> key_reused
    claim pool=default key=k owner=bob  -> u, token 2
    claim pool=default key=k owner=bob  -> u, token 2 again
    claim u key=k owner=bob             -> key_reused
  )");
}

TEST(Receipts, AreNotUsedUpByARefusal) {
  expect_transcript(R"(
    claim t owner=bob  -> token 1
    claim t key=k      -> waits 30s, else task_held owner=bob expires_in_ms=30000
    release t 1
    claim t key=k      -> token 2
  )");
}

TEST(Secrets, OwnTheirClaimsAndReceiptsButYieldToOperators) {
  expect_transcript(R"(
    secret crawler worker
    secret mailer worker
    secret admin operator
    claim t key=k as=crawler  -> token 1
    claim t key=k as=mailer   -> waits 30s, else task_held owner=ann expires_in_ms=30000
    renew t 1 as=mailer       -> forbidden
    release t 1 as=mailer     -> forbidden
    complete t 1 as=mailer    -> forbidden
    renew t 1 as=crawler
    renew t 1 as=admin
    complete t 1 as=admin
    complete t 1 as=mailer    -> forbidden
  )");
}

TEST(Secrets, WithAPrefixTouchNoOtherName) {
  expect_transcript(R"(
    secret clerk operator prefix=crawl/
    claim pay/1                         -> token 1
    add pay/2 as=clerk                  -> forbidden
    claim crawl as=clerk                -> forbidden
    renew pay/1 1 as=clerk              -> forbidden
    complete pay/1 1 as=clerk           -> forbidden
    reopen pay/1 as=clerk               -> forbidden
    raise pay/3 1 as=clerk              -> forbidden
    reset pay/3 0 as=clerk              -> forbidden
    write fence=pay/1 token=1 as=clerk  -> forbidden
    claim crawl/1 as=clerk              -> token 2
  )");
}

}  // namespace

}  // namespace picket::test
