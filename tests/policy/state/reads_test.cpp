// What a task's later run sees of the answers that an earlier one has had.

#include <gtest/gtest.h>

#include "tests/support/transcript.hpp"

namespace picket::test {
namespace {

TEST(RecordedReads, GiveEachClaimTheTasksAnswersInTheirOrder) {
  expect_transcript(R"(
    listed /r fence=t record=true
    claim t                           -> token 1
    send GET /r token=1               -> reads for the record
    record one
    send GET /r token=1               -> reads for the record
    record two
    release t 1
    send GET /r token=1               -> lease_ended
    claim t                           -> token 2
    send GET /r token=2               -> replays 200 one
    send GET /r?a token=2             -> reads for the record
    send GET /r token=2 'Accept: a/b' -> reads for the record
    send GET /r token=2 'Range: 0-1'  -> reads for the record
    send GET /r token=2               -> replays 200 two
    leave op_2 2
    send GET /r token=2               -> replays 200 two
    send GET /r token=2               -> reads for the record
    release t 2
    record late                       -> no change
    after 1h
    claim t                           -> token 3
    send GET /r token=3               -> reads for the record
  )");
}

TEST(RecordedReads, AreOnlyForAClaim) {
  expect_transcript(R"(
    listed /r fence=f record=true
    send GET /r token=1 -> reads behind f
    send GET /r         -> passes
  )");
}

TEST(RecordedReads, SkipWhatIsOlderThanAWriteThatTheClaimHasHeardOf) {
  expect_transcript(R"(
    listed /r fence=t record=true step=s
    claim t                           -> token 1
    send GET /r token=1               -> reads for the record
    record 0
    send GET /r token=1               -> reads for the record
    record 0-again
    send POST /r token=1 body=1 key=a -> sends op_3 behind t
    answer op_3 201                   -> completed
    send GET /r token=1               -> reads for the record
    record 1
    release t 1
    claim t                           -> token 2
    renew t 2 heard=op_3
    send GET /r token=2               -> replays 200 0
    send GET /r token=2               -> replays 200 1
    send GET /r token=2               -> reads for the record
    release t 2
    claim t                           -> token 3
    send GET /r token=3               -> replays 200 0
    send GET /r token=3               -> replays 200 0-again
  )");
}

TEST(RecordedReads, ThatNoWriteRestsOnGoWithAnError) {
  expect_transcript(R"(
    listed /r fence=t record=true
    claim t              -> token 1
    send GET /r token=1  -> reads for the record
    record used
    send POST /r token=1 -> sends op_2 behind t
    answer op_2 502      -> unknown
    send GET /r token=1  -> reads for the record
    record bad
    send POST /r token=1 -> sends op_4 behind t
    answer op_4 400      -> not_applied
    release t 1 error=nonsense
    after 2m
    claim t              -> token 2
    send GET /r token=2  -> replays 200 used
    send GET /r token=2  -> reads for the record
  )");
}

TEST(RecordedReads, OutlastAReopeningButNeitherForgettingNorCompletion) {
  expect_transcript(R"(
    listed /r fence=t record=true
    claim t             -> token 1
    send GET /r token=1 -> reads for the record
    record one
    reopen t
    claim t             -> token 2
    send GET /r token=2 -> replays 200 one
    release t 2 forget=true
    claim t             -> token 3
    send GET /r token=3 -> reads for the record
    record two
    complete t 3
    reopen t
    claim t             -> token 4
    send GET /r token=4 -> reads for the record
  )");
}

}  // namespace
}  // namespace picket::test
