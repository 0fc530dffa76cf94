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

TEST(Resolutions, CloseNoAttemptThatTheOperatorHasNotSeen) {
  expect_transcript(R"(
    route on_unknown=resend
    lose key=k                             -> op_1
    lose key=k                             -> op_1
    resolve op_1 not_applied if_attempt=1  -> conflict
    resolve op_1 not_applied if_attempt=2
  )");
}

TEST(Resolutions, OfManyTakeOnlyThoseWhoseOpenAttemptsAllMatch) {
  expect_transcript(R"(
    listed /a on_unknown=resend
    outcome pending {"body":"job"}
    send POST /a key=both   -> sends op_1
    answer op_1 502         -> unknown
    send POST /a key=mixed  -> sends op_2
    answer op_2 504         -> unknown
    send POST /a key=fresh  -> sends op_3
    answer op_3 429         -> not_applied
    after 1s
    send POST /a key=both   -> sends op_1
    answer op_1 502         -> unknown
    send POST /a key=mixed  -> sends op_2
    answer op_2 502         -> unknown
    send POST /a key=fresh  -> sends op_3
    answer op_3 502         -> unknown
    send POST /a key=held   -> sends op_4
    send POST /a key=done   -> sends op_5
    answer op_5 201         -> completed
    send POST /a key=job    -> sends op_6
    answer op_6 202 body=job                     -> pending
    resolve_all not_applied until=1s             -> none
    resolve_all not_applied since=1s status=502  -> op_3
    resolve_all not_applied status=502           -> op_1
    resolve_all applied prefix=x                 -> none
    resolve_all applied                          -> op_2 op_6
  )");
}

TEST(Abandoning, MakesAnAttemptUnknownAndSettlesItFromThen) {
  expect_transcript(R"(
    secret admin operator
    route settle=10s
    write key=k fence=f token=1  -> sends op_1
    after 1m
    abandon op_1 as=admin
    abandon op_1                 -> conflict
    after 4s
    report op_1 unknown
    events                       -> raise, unknown by admin (abandoned: why)
    write key=k fence=f token=1  -> outcome_unknown
    raise f 2                    -> waits 6s, else fence_draining
  )");
}

TEST(Abandoning, LeavesALateAnswerItsSayEvenAfterAVerdict) {
  expect_transcript(R"(
    write key=k  -> sends op_1
    abandon op_1
    resolve op_1 not_applied
    report op_1 completed
    write key=k  -> replays 201 made
  )");
}

TEST(Forgetting, ErasesAllThatTheUpstreamSaidAndKeepsTheKey) {
  expect_transcript(R"(
    route applied_if=changed reply=true
    write key=k         -> looks, then sends op_1
    before op_1 200 old
    forget op_1         -> conflict
    report op_1 unknown
    forget op_1         -> conflict
    probe op_1 200 new  -> applied, so completed
    evidence op_1       -> [old] [new]
    forget op_1
    evidence op_1       -> [] []
    forget op_1         -> conflict
    resolve op_1 applied
    write key=k         -> response_gone original_status=200
  )");
}

TEST(Forgetting, TakesARedirectAndAPendingWritesRequestToo) {
  expect_transcript(R"(
    listed /{any} keep_request=99
    outcome pending {"body":"job"}
    send POST /old key=k body=ann  -> sends op_1
    answer op_1 307 body=moved     -> not_applied
    send POST /new key=k body=ann  -> sends op_2
    answer op_2 202 body=job       -> pending
    send POST /old key=k body=ann  -> replays 307 moved
    kept op_2                      -> ? ann
    forget op_1
    forget op_1                    -> conflict
    forget op_2
    kept op_2                      -> nothing
    send POST /old key=k body=ann  -> response_gone
  )");
}

}  // namespace

}  // namespace picket::test
