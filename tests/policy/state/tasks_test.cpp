// When a pool gives a task, what ends it, and claims that are stuck behind a write in doubt.

#include <gtest/gtest.h>

#include <string>

#include "tests/support/transcript.hpp"

namespace picket::test {
namespace {

TEST(Pools, GiveHigherPrioritiesFirstAndHoldDelayedTasksBack) {
  expect_transcript(R"(
    add low priority=-1
    add plain
    add old young priority=5  -> added 2
    add later named priority=9 delay=1m  -> added 2
    claim pool=default        -> old, token 1
    claim pool=default        -> young, token 2
    claim pool=default        -> plain, token 3
    claim named               -> token 4
    release named 4 delay=2m
    after 1m
    claim pool=default        -> later, token 5
    task named                -> open claims=1 delay=1m
  )");
}

TEST(Backoff, FollowsErrorsAndExpiriesAndDoublesToAnHour) {
  expect_transcript(R"(
    add t backoff=10m
    claim t             -> token 1
    release t 1
    claim pool=default  -> t, token 2
    release t 2 error=x
    task t              -> open claims=2 error=x delay=10m
    claim pool=default  -> waits, else not_found
    after 10m
    claim pool=default  -> t, token 3
    after 330s          # it counts from the lease's end
    task t              -> open claims=3 delay=15m
    claim t             -> token 4
    release t 4 error=x delay=1s
    task t              -> open claims=4 error=x delay=1s
    claim t             -> token 5
    release t 5 error=x
    task t              -> open claims=5 error=x delay=1h

    reopen t
    claim pool=default  -> t, token 6
    release t 6 error=x
    task t              -> open claims=6 error=x delay=10m
  )");
}

TEST(Releases, CanFailTheirTaskOrGoUncounted) {
  expect_transcript(R"(
    add t max_claims=1
    claim t  -> token 1
    release t 1 count=false
    claim t  -> token 2
    release t 2
    claim t  -> task_finished state=failed
    claim u  -> token 3
    release u 3 fail=true count=false
    claim u  -> task_finished state=failed
  )");
}

TEST(Checkpoints, ComeOnlyFromTheLiveClaimAndLastAsLongAsThePayload) {
  expect_transcript(R"(
    claim t                 -> token 1
    renew t 1 checkpoint=1
    renew t 1
    release t 1
    renew t 1 checkpoint=2  -> lease_ended
    cancel t
    task t                  -> cancelled claims=1 checkpoint=1
    after 1h
    sweep
    task t                  -> cancelled claims=1
  )");
}

TEST(Tasks, AreAddedAllOrNoneAndOnlyUnderTheirParentsLiveClaim) {
  expect_transcript(R"(
    secret bob worker
    raise outside 1
    claim parent                        -> token 1
    add a outside                       -> conflict
    add a parent=parent token=2         -> no_claim
    add a parent=parent token=1 as=bob  -> forbidden
    task a                              -> none
    add b a b parent=parent token=1     -> added 2
    claim pool=default                  -> b, token 2
    cancel parent
    add a parent=parent token=1         -> lease_ended
  )");
}

TEST(Cancelling, EndsTheLeaseButNotAWriteAndLeavesFinishedTasksAlone) {
  expect_transcript(R"(
    add t
    claim t                -> token 1
    write fence=t token=1  -> sends op_1
    await t                -> waits, else task_held
    cancel t note=no
    await t
    cancel t               -> no change
    cancel none            -> no change
    events                 -> claim by ann, cancel (no)
    write fence=t token=1  -> lease_ended
    complete t 1           -> lease_ended
    claim t                -> task_finished state=cancelled
    claim pool=default     -> waits, else not_found
    reopen t
    claim t                -> waits, else fence_draining
    report op_1 completed
    claim pool=default     -> t, token 2
    complete t 2
    cancel t               -> no change
  )");
}

TEST(Doubt, LastsThroughAVerdictUntilTheRequestGetsAResult) {
  expect_transcript(R"(
    claim t                          -> token 1
    lose key=a fence=t token=1 body=a   -> op_1
    lose key=b fence=t token=1 body=b   -> op_2
    write key=c fence=t token=1 body=c  -> sends op_3
    report op_3 completed
    resolve op_1 applied 200 seen
    resolve op_2 not_applied
    doubts t                            -> op_1 op_2
    write key=a fence=t token=1 body=a  -> replays reconciled 200 seen
    write key=b fence=t token=1 body=b  -> sends op_2
    report op_2 not_applied
    doubts t                            -> op_2
    write key=b fence=t token=1 body=b  -> sends op_2
    report op_2 completed
    doubts t                            -> none
  )");
}

TEST(Doubt, FollowsARefusedResultAndEndsUnderAnyKey) {
  expect_transcript(R"(
    claim t ttl=100h                    -> token 1
    write key=k fence=t token=1 body=a  -> sends op_1
    report op_1 completed
    write key=k fence=t token=1 body=b  -> key_reused state=completed
    write key=k fence=t token=1 body=a  -> replays 201 made
    doubts t                            -> op_1
    write key=new fence=t token=1 body=b  -> sends op_2
    report op_2 completed
    doubts t                            -> none
    after 25h
    write key=k fence=t token=1 body=a  -> response_gone original_status=201
    doubts t                            -> op_1
  )");
}

TEST(Doubt, OutlastsASecondSendingUnderAnotherKeyWhileTheFirstIsUnknown) {
  expect_transcript(R"(
    claim t                      -> token 1
    lose key=a fence=t token=1   -> op_1
    write key=b fence=t token=1  -> sends op_2
    report op_2 completed
    doubts t                     -> op_1
    resolve op_1 not_applied
    write key=b fence=t token=1  -> replays 201 made
    doubts t                     -> none
  )");
}

TEST(Doubt, IsOnlyTheLiveClaimsOwn) {
  expect_transcript(R"(
    route settle=0s
    claim t                      -> token 1
    lose key=k fence=t token=1   -> op_1
    release t 1
    claim t                      -> token 2
    write key=k fence=t token=1  -> outcome_unknown
    doubts t                     -> none
  )");
}

/// Three claims from the pool meet op_1, which is unknown. `first` comes before them.
std::string blocked_task(const std::string& first) {
  std::string script = "add t max_claims=2\n route settle=0s\n" + first;
  for (const std::string token : {"2", "3", "4"}) {
    script += "\n claim pool=default -> t, token " + token;
    script += "\n write key=k fence=t token=" + token + " -> outcome_unknown";
    script += token == "3" ? "\n after 30s" : "\n release t " + token;
  }
  return script + R"(
    doubts t            -> op_1 stuck=3 blocked_by=op_1
    claim pool=default  -> waits, else not_found
    await t
  )";
}

const std::string own_lost_write = R"(
    claim t                     -> token 1
    lose key=k fence=t token=1  -> op_1
    release t 1
    doubts t                    -> op_1  # a claim by name is never stuck
)";

TEST(StuckClaims, BlockTheirTaskUntilAResolutionOrAReopening) {
  for (const std::string end : {"resolve op_1 applied", "resolve op_1 not_applied", "reopen t"}) {
    expect_transcript(blocked_task(own_lost_write) + end + R"(
      doubts t            -> op_1
      claim pool=default  -> t, token 5
    )");
  }
  expect_transcript(blocked_task("route applied_if=exists" + own_lost_write) + R"(
    probe op_1 500      -> no_proof, so unknown
    claim pool=default  -> waits, else not_found
    probe op_1 200      -> applied, so completed
    claim pool=default  -> t, token 5
    release t 5
    claim t             -> task_finished state=failed  # only the first and the last have counted
  )");
}

TEST(StuckClaims, WaitForTheVerdictOnAWriteThatIsAnotherTasks) {
  expect_transcript(blocked_task(R"(
    claim other ttl=1h              -> token 1
    lose key=k fence=other token=1  -> op_1
  )") + R"(
    resolve op_1 applied
    claim pool=default  -> t, token 5
  )");
}

TEST(StuckClaims, LeaveATaskBlockedThroughClaimsByNameUnlessOneResendsTheWrite) {
  expect_transcript(blocked_task(own_lost_write) + R"(
    route on_unknown=resend
    claim t                      -> token 5
    release t 5 count=false
    claim pool=default           -> waits, else not_found
    claim t                      -> token 6
    write key=k fence=t token=6  -> sends op_1
    report op_1 completed
    doubts t                     -> none
  )");
}

TEST(StuckClaims, CountOnlyInARowAndAfreshAfterALateAnswer) {
  expect_transcript(R"(
    route settle=0s
    add t
    claim pool=default           -> t, token 1
    lose fence=t token=1         -> op_1
    release t 1
    doubts t                     -> op_1 stuck=1
    claim pool=default           -> t, token 2
    release t 2
    doubts t                     -> none

    claim pool=default           -> t, token 3
    write key=k fence=t token=3  -> sends op_2
    overdue op_2
    release t 3
    doubts t                     -> op_2 stuck=1
    report op_2 completed
    doubts t                     -> op_2

    claim pool=default           -> t, token 4
    write key=l fence=t token=4  -> sends op_3
    overdue op_3
    report op_3 completed        # which its client does not get
    doubts t                     -> op_3
    complete t 4
    task t                       -> completed claims=4 unresolved=op_1
  )");
}

}  // namespace
}  // namespace picket::test
