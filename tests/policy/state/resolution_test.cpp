// An operator's word on what an operation did.

#include <gtest/gtest.h>

#include "tests/support/transcript.hpp"

namespace picket::test {
namespace {

TEST(Resolutions, AsAppliedCompleteTheKeyWithAPlainAnswer) {
  expect_transcript(R"(
    secret admin operator
    lose key=k   -> op_1
    resolve op_1 applied as=admin
    events       -> unknown (cut off), resolution by admin (applied: seen)
    write key=k  -> replays reconciled 200 {"operation":"op_1","state":"completed"}
  )");
}

TEST(Resolutions, KeepTheRecordedAnswerUnlessTheyBringTheirOwn) {
  expect_transcript(R"(
    write key=k  -> sends op_1
    report op_1 completed
    resolve op_1 applied
    write key=k  -> replays 201 made
    resolve op_1 applied 202 queued
    write key=k  -> replays reconciled 202 queued
  )");
}

TEST(Resolutions, AsNotAppliedFreeAnUnknownOrACompletedKey) {
  expect_transcript(R"(
    lose key=k              -> op_1
    write key=k             -> outcome_unknown
    resolve op_1 not_applied
    write key=k             -> sends op_1
    report op_1 completed
    resolve op_1 not_applied
    operation op_1          -> not_applied (not_applied not_applied)
    write key=k body=other  -> sends op_2
  )");
}

TEST(Resolutions, CloseAllAttemptsAndSoEndTheDrain) {
  expect_transcript(R"(
    route on_unknown=resend settle=never
    claim t                     -> token 1
    lose key=k fence=t token=1  -> op_1
    lose key=k fence=t token=1  -> op_1
    release t 1
    claim t                     -> waits, else fence_draining
    resolve op_1 applied
    operation op_1              -> completed (completed completed)
    task t                      -> open claims=1
    claim t                     -> token 2
  )");
}

TEST(Resolutions, AreRefusedInFlightOrIfTheStateHasChanged) {
  expect_transcript(R"(
    write key=k                                -> sends op_1
    resolve op_1 applied                       -> conflict
    resolve op_1 not_applied                   -> conflict
    report op_1 completed
    resolve op_1 not_applied if_state=unknown  -> conflict
    resolve op_1 not_applied if_state=completed
  )");
}

TEST(Resolutions, CannotTakeAKeyBackFromALaterOperation) {
  expect_transcript(R"(
    lose key=k              -> op_1
    resolve op_1 not_applied
    write key=k body=other  -> sends op_2
    resolve op_1 applied    -> conflict
    resolve op_1 not_applied
  )");
}

TEST(Resolutions, UnderAPrefixNeedAFenceWithinIt) {
  expect_transcript(R"(
    secret clerk operator prefix=crawl/
    lose key=a                        -> op_1
    lose key=b fence=pay/1 token=1    -> op_2
    lose key=c fence=crawl/1 token=1  -> op_3
    resolve op_1 applied as=clerk     -> forbidden
    resolve op_2 applied as=clerk     -> forbidden
    resolve op_3 applied as=clerk
  )");
}

TEST(Resolutions, AreAwaitedForGoodByAnUnknownKey) {
  expect_transcript(R"(
    lose key=k   -> op_1
    after 400d
    sweep
    write key=k  -> outcome_unknown
    resolve op_1 applied
    after 30d
    sweep
    write key=k  -> sends op_2
  )");
}

}  // namespace

}  // namespace picket::test
