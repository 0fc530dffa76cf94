// What each answer to a probe proves, what spoils a probe, and when it runs.

#include <gtest/gtest.h>

#include "tests/support/transcript.hpp"

namespace picket::test {
namespace {

TEST(Probes, ForExistenceFindAny2xxAndNothingInA404OrA410) {
  expect_transcript(R"(
    route applied_if=exists
    lose key=k      -> op_1
    probe op_1 404  -> nothing, so unknown
    probe op_1 410  -> nothing, so unknown
    write key=k     -> outcome_unknown
    probe op_1 204  -> applied, so completed
    write key=k     -> replays reconciled 200 {"operation":"op_1","state":"completed"}
    probe op_1 404  -> no probe
  )");
}

TEST(Probes, ThatFailProveNothing) {
  expect_transcript(R"(
    # Here even finding nothing would resolve the operation.
    route applied_if=exists trust_absence=true settle=0s
    lose key=k                  -> op_1
    probe op_1 302              -> no_proof, so unknown
    probe op_1 400              -> no_proof, so unknown
    probe op_1 401              -> no_proof, so unknown
    probe op_1 429              -> no_proof, so unknown
    probe op_1 500              -> no_proof, so unknown
    probe op_1 silence          -> no_proof, so unknown
    probe op_1 200 coding=gzip  -> no_proof, so unknown
  )");
}

TEST(Probes, ForAMatchAreNotFooledByAFilterThatTheUpstreamIgnores) {
  expect_transcript(R"(
    route applied_if=match match=/0/ref:r7
    lose key=k                                  -> op_1
    probe op_1 200 [{"ref":"r1"},{"ref":"r7"}]  -> nothing, so unknown
    probe op_1 200 [{"ref":"r77"}]              -> nothing, so unknown
    probe op_1 200 [{"ref":["r7"]}]             -> nothing, so unknown
    probe op_1 200 []                           -> nothing, so unknown
    probe op_1 200 <p>r7                        -> nothing, so unknown
    probe op_1 404 [{"ref":"r7"}]               -> nothing, so unknown
    probe op_1 200 [{"ref":"r7","a":1,"a":1}]   -> no_proof, so unknown
    probe op_1 200 [{"ref":"r7","a":NaN}]       -> no_proof, so unknown
    probe op_1 500 [{"ref":"r7"}]               -> no_proof, so unknown
    probe op_1 200 [{"ref":"r7"}]               -> applied, so completed
  )");
}

TEST(Probes, ForAMatchNeedEveryPointerAndCompareByValue) {
  expect_transcript(R"(
    route applied_if=match match=/cents:2500,/paid:true
    lose key=k                                  -> op_1
    probe op_1 200 {"cents":2500,"paid":false}  -> nothing, so unknown
    probe op_1 200 {"cents":250,"paid":true}    -> nothing, so unknown
    probe op_1 200 {"cents":25e2,"paid":true}   -> applied, so completed
  )");
}

TEST(Probes, ForAMatchProveNothingWithoutTheRequestsValues) {
  expect_transcript(R"(
    route applied_if=match
    lose key=k      -> op_1
    probe op_1 200  -> spoiled: the request lacks a value that the probe would look for
  )");
}

TEST(Probes, ForAChangeCompareJsonByValue) {
  expect_transcript(R"(
    route applied_if=changed
    write key=k                     -> looks, then sends op_1
    before op_1 200 {"a":1,"b":2}
    report op_1 unknown
    probe op_1 200 {"b":2.0,"a":1}  -> nothing, so unknown
    probe op_1 500                  -> no_proof, so unknown
    probe op_1 200 {"a":1,"b":3}    -> applied, so completed
  )");
}

TEST(Probes, ForAChangeTakeAnotherStatusButNotAnotherErrorText) {
  expect_transcript(R"(
    route applied_if=changed
    write key=k               -> looks, then sends op_1
    before op_1 404 request-1
    report op_1 unknown
    probe op_1 404 request-1  -> nothing, so unknown
    probe op_1 404 request-2  -> no_proof, so unknown
    probe op_1 200 request-1  -> applied, so completed
  )");
}

TEST(Probes, ForAChangeNeedTheStateFromBefore) {
  expect_transcript(R"(
    route applied_if=changed
    write key=a url=/a  -> looks, then sends op_1
    before op_1 500
    report op_1 unknown
    probe op_1 200      -> spoiled: the upstream did not show its state before the write

    write key=b url=/b  -> looks, then sends op_2
    report op_2 unknown
    probe op_2 200      -> no probe
  )");
}

TEST(Probes, ForAChangeKeepTheStateFromBeforeTheFirstAttempt) {
  expect_transcript(R"(
    route applied_if=changed on_unknown=resend
    write key=k         -> looks, then sends op_1
    before op_1 200 old
    report op_1 unknown
    lose key=k          -> op_1
    probe op_1 200 old  -> nothing, so unknown
    probe op_1 200 new  -> applied, so completed
  )");
}

TEST(Probes, GiveRetriesTheirBodyIfTheRouteSaysSo) {
  expect_transcript(R"(
    route applied_if=exists reply=true
    lose key=k              -> op_1
    probe op_1 200 order-7  -> applied, so completed
    write key=k             -> replays reconciled 200 order-7
  )");
}

TEST(Probes, ThatFindTheWriteNeverShortenItsDrain) {
  expect_transcript(R"(
    route applied_if=exists settle=1h
    claim t                     -> token 1
    lose key=k fence=t token=1  -> op_1
    release t 1
    probe op_1 200              -> applied, so completed
    operation op_1              -> completed (unknown)
    claim t                     -> waits 1h, else fence_draining
    task t                      -> open claims=1 unresolved=op_1
    after 1h
    task t                      -> open claims=1
  )");
}

TEST(Probes, ComeBeforeARetryIsRefusedOrResent) {
  expect_transcript(R"(
    route applied_if=exists on_unknown=resend
    lose key=k                  -> op_1
    write key=k may_probe=true  -> probes op_1
    probe op_1 404              -> nothing, so unknown
    write key=k                 -> sends op_1
  )");
}

TEST(Absence, FreesNoKeyUnlessItIsTrusted) {
  expect_transcript(R"(
    route applied_if=exists settle=0s
    lose key=k      -> op_1
    after 1h
    probe op_1 404  -> nothing, so unknown
  )");
}

TEST(Absence, CountsOnlyInAProbeThatBeganAfterTheAttemptHadSettled) {
  expect_transcript(R"(
    route applied_if=exists trust_absence=true settle=2m
    lose key=k          -> op_1
    after 119s
    begin_probe op_1
    after 1s
    end_probe op_1 404  -> nothing, so unknown
    probe op_1 404      -> nothing, so not_applied
    write key=k         -> sends op_1
  )");
}

TEST(Absence, NeverCountsIfTheAttemptNeverSettles) {
  expect_transcript(R"(
    route applied_if=exists trust_absence=true settle=never
    lose key=k      -> op_1
    after 400d
    probe op_1 404  -> nothing, so unknown
  )");
}

TEST(Absence, SaysNothingAboutAnAttemptThatCameAfterTheProbeBegan) {
  expect_transcript(R"(
    route applied_if=exists trust_absence=true settle=0s on_unknown=resend
    lose key=k          -> op_1
    begin_probe op_1
    lose key=k          -> op_1
    end_probe op_1 404  -> nothing, so unknown
  )");
}

TEST(Spoiling, ComesWithAnyLaterWriteToTheSameUrl) {
  expect_transcript(R"(
    route applied_if=exists
    lose key=a url=/a                  -> op_1
    lose key=b url=/b                  -> op_2
    write url=/a                       -> sends op_3
    probe op_1 200                     -> spoiled: op_3 was admitted later, with the same probe URL
    write key=a url=/a may_probe=true  -> outcome_unknown
    due op_1                           -> never
    probe op_2 200                     -> applied, so completed
  )");
}

TEST(Spoiling, ReachesAProbeThatIsUnderWayOrWhoseWriteHasSettled) {
  expect_transcript(R"(
    route applied_if=exists
    lose key=k          -> op_1
    after 1h
    begin_probe op_1
    write key=later     -> sends op_2
    end_probe op_1 200  -> applied, so unknown
  )");
}

TEST(Spoiling, ComesWithARestore) {
  expect_transcript(R"(
    route applied_if=exists
    write key=k     -> sends op_1
    start_over 1m
    operation op_1  -> unknown (unknown)
    probe op_1 200  -> spoiled: the ledger may have lost a later write
  )");
}

TEST(Lanes, LetOneWriteAtATimeChangeAUrl) {
  expect_transcript(R"(
    route applied_if=changed
    write key=a             -> looks, then sends op_1
    write key=b             -> waits, else fence_draining
    write key=c url=/other  -> looks, then sends op_2
    report op_1 completed
    write key=b             -> looks, then sends op_3
  )");
}

TEST(Lanes, HoldBackNoOtherKindOfProbe) {
  expect_transcript(R"(
    route applied_if=exists
    write key=a  -> sends op_1
    write key=b  -> sends op_2
  )");
}

TEST(Lanes, SpoilAWriteBehindOneThatHasNotSettled) {
  expect_transcript(R"(
    route applied_if=changed settle=2m
    write key=a         -> looks, then sends op_1
    report op_1 unknown
    lose key=b          -> op_2
    probe op_2 200      -> spoiled: op_1 had not settled, and may change the same URL

    after 2m
    write key=c         -> looks, then sends op_3
    before op_3 200 old
    report op_3 unknown
    probe op_3 200 new  -> applied, so completed
  )");
}

TEST(ProbeSchedule, WaitsAsLongAsTheWriteIsOldFromASecondToAnHour) {
  expect_transcript(R"(
    route applied_if=exists settle=0s
    write key=k         -> sends op_1
    due op_1            -> never
    report op_1 unknown
    due op_1            -> now
    begin_probe op_1
    due op_1            -> in 1s
    after 8s
    begin_probe op_1
    due op_1            -> in 8s
    after 1d
    begin_probe op_1
    due op_1            -> in 1h
    end_probe op_1 200  -> applied, so completed
    due op_1            -> never
  )");
}

TEST(ProbeSchedule, HasAProbeAtTheMomentOfSettling) {
  expect_transcript(R"(
    route applied_if=exists settle=2m
    lose key=k  -> op_1
    after 100s
    begin_probe op_1
    due op_1    -> in 20s
  )");
}

}  // namespace

}  // namespace picket::test
