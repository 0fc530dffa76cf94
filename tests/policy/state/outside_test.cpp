// Raising and resetting fences whose tokens come from elsewhere.

#include <gtest/gtest.h>

#include "tests/support/transcript.hpp"

namespace picket::test {
namespace {

TEST(OutsideFences, ShutOutLowerTokensOnceRaised) {
  expect_transcript(R"(
    raise f 5
    raise f 5
    raise f 4              -> stale_token
    events                 -> raise, refusal (stale_token: raise)
    write fence=f token=4  -> stale_token
    write fence=f token=5  -> sends op_1
  )");
}

TEST(OutsideFences, RiseAtOnceButAnswerAfterTheDrainOfLowerTokens) {
  expect_transcript(R"(
    write fence=f token=1  -> sends op_1
    raise f 1
    raise f 2              -> waits, else fence_draining
    write fence=f token=1  -> stale_token
    report op_1 unknown
    raise f 2              -> waits 2m, else fence_draining
    after 2m
    raise f 2
  )");
}

TEST(OutsideFences, RiseAtOnceDuringAPause) {
  expect_transcript(R"(
    start_over 1m
    raise f 2  -> waits 1m, else fence_draining
    raise f 1  -> stale_token
  )");
}

TEST(OutsideFences, AreLoweredOrForgottenByAResetButNeverRaised) {
  expect_transcript(R"(
    reset f 1     -> not_found
    reset f 0
    raise f 1000
    reset f 1001  -> conflict
    reset f 7 note=typo
    events        -> raise, reset (from 1000: typo)
    raise f 6     -> stale_token
    raise f 7
    reset f 0
    claim f       -> token 1
  )");
}

TEST(OutsideFences, CannotBeResetWhileAnyAttemptHoldsThem) {
  expect_transcript(R"(
    lose fence=f token=9  -> op_1
    reset f 1             -> fence_draining
    after 2m
    reset f 1
  )");
}

TEST(OutsideFences, AndTasksDoNotMix) {
  expect_transcript(R"(
    raise f 5
    claim f    -> conflict
    add f      -> conflict
    reopen f   -> conflict
    add t
    raise t 5  -> conflict
    reset t 0  -> conflict
  )");
}

}  // namespace

}  // namespace picket::test
