// Tool calls: their keys, rounds, errors, streams and tasks.

#include <gtest/gtest.h>

#include "tests/support/transcript.hpp"

namespace picket::test {
namespace {

TEST(Mcp, OnlyWhatStartsOrSteersAToolIsFenced) {
  expect_transcript(R"x(
    listed /mcp protocol=mcp fence=mail
    call 1 token=5 -> sends op_1 behind mail
    answer op_1 200 result={"content":[]} -> completed
    call 2 method=tools/list token=4 key=k -> passes
    call 2 method=tasks/get token=4 -> passes
    send GET /mcp token=4 -> passes
    send DELETE /mcp token=4 -> passes
    call 2 token=4 -> stale_token
    refused '"id":2,"error":{"code":-31000,"message":"stale_token: ' -> 200
    call 2 method=tasks/update token=4 -> stale_token
    call 2 method=tasks/cancel -> token_required
    call 2 method=tasks/cancel token=5 key=k -> sends op_2 behind mail
    call 3 method=tasks/cancel token=5 key=k -> sends op_3 behind mail
  )x");
}

TEST(Mcp, RefusesWhatMayHideAToolCall) {
  expect_transcript(R"x(
    listed /mcp protocol=mcp fence=mail
    send POST /mcp body=[{"method":"tools/call"}] -> bad_request
    send POST /mcp body=[{"method":"tasks/cancel"}] -> bad_request
    send POST /mcp body=[{"METHOD":"tools/call"}] -> bad_request
    send POST /mcp body=[{"method":"ping"}] -> passes
    send POST /mcp body={"method":"ping","method":"tools/call"} -> bad_request
    send POST /mcp 'Content-Encoding: gzip' body={} -> bad_request
    send POST /mcp type=text/plain body={"method":"tools\/c\u0061ll"} -> sends op_1 behind mail
    send POST /mcp body={"method":"ping","Method":"tools/call"} -> sends op_2 behind mail
  )x");
}

TEST(Mcp, ReplaysTheSameToolAndArgumentsUnderTheRetrysId) {
  expect_transcript(R"x(
    listed /mcp protocol=mcp
    call 1 params="arguments":{"a":1,"b":"\ud83d"},"_meta":{"idempotencyKey":"k"} -> sends op_1
    answer op_1 200 result={"n":1e400} -> completed
    call "x" key=k params="arguments":{"b":"\ud83d","a":1.0} -> replays 200 {"jsonrpc":"2.0","id":"x","result":{"n":1e400}}
    call 3 key=k params="arguments":{"a":2} -> key_reused
    call 4 key=other params="_meta":{"idempotencyKey":"k"} -> sends op_2
    call 5 params="_meta":{"idempotencyKey":""} -> bad_key
    call 5 params="_meta":{"idempotencyKey":["k"]} -> bad_key
  )x");
}

TEST(Mcp, ResendsAStepsCallOnlyIfTheServerWillSeeItsFirstKey) {
  expect_transcript(R"x(
    listed /mcp protocol=mcp fence=t step=s on_unknown=resend
    claim t -> token 1
    call 1 token=1 params="_meta":{"idempotencyKey":"a"} -> sends op_1 behind t
    answer op_1 502 -> unknown
    call 2 token=1 params="_meta":{"idempotencyKey":"b"} -> outcome_unknown
    call 3 token=1 key=c params="_meta":{"idempotencyKey":"c"} -> outcome_unknown
    call 4 token=1 -> outcome_unknown
    call 5 token=1 params="_meta":{"idempotencyKey":"a"} -> sends op_1 behind t
  )x");
}

TEST(Mcp, ReplaysNoCallToOneWithAnotherQuery) {
  expect_transcript(R"x(
    listed /mcp protocol=mcp
    send POST /mcp?account=a&b&sessionId=1 key=k body={"method":"tools/call"} -> sends op_1
    send POST /mcp?sessionId=2&b&account=a key=k body={"method":"tools/call"} -> waits, else in_flight
    send POST /mcp?account=b&b key=k body={"method":"tools/call"} -> key_reused
  )x");
}

TEST(Mcp, TakesAnAnswerThatBreaksOffForUnknown) {
  expect_transcript(R"x(
    listed /mcp protocol=mcp
    call 1 key=a -> sends op_1
    answer op_1 200 body={"jsonrpc":"2.0","id":1,"res -> unknown
    call 2 key=b -> sends op_2
    answer op_2 200 -> unknown
  )x");
}

TEST(Mcp, TakesTheCallsOwnKeyIfItLacksAPartOfTheTemplate) {
  expect_transcript(R"x(
    listed /mcp protocol=mcp key_from={json:/params/arguments/invoice}
    call 1 params="_meta":{"idempotencyKey":"k"} -> sends op_1
    call 2 params="_meta":{"idempotencyKey":"k"} -> waits, else in_flight
    call 3 params="arguments":{"invoice":7},"_meta":{"idempotencyKey":"k"} -> sends op_2
  )x");
}

TEST(Mcp, SendsEachRoundOnceAndInTheEndGivesAllTheResult) {
  expect_transcript(R"x(
    listed /mcp protocol=mcp
    call 1 key=k -> sends op_1
    answer op_1 200 result={"resultType":"input_required","requestState":"a"} -> not_applied
    call 2 key=k -> replays 200 {"jsonrpc":"2.0","id":2,"result":{"resultType":"input_required","requestState":"a"}}
    call 2 key=k params="arguments":{"to":1} -> key_reused
    call 2 key=k 'Authorization: other' -> key_other_credential
    call 3 key=k params="requestState":"a","inputResponses":{"q":1} -> sends op_1
    call 4 key=k params="requestState":"a","inputResponses":{"q":2} -> waits, else in_flight
    answer op_1 200 result={"content":[]} -> completed
    call 5 key=k -> replays 200 {"jsonrpc":"2.0","id":5,"result":{"content":[]}}
    call 6 key=k params="requestState":"a","inputResponses":{"q":2} -> replays 200 {"jsonrpc":"2.0","id":6,"result":{"content":[]}}
  )x");
}

TEST(Mcp, SendsNoOtherRoundWhileOneIsUnknown) {
  expect_transcript(R"x(
    listed /mcp protocol=mcp
    call 1 key=k -> sends op_1
    answer op_1 200 result={"resultType":"input_required","requestState":"a"} -> not_applied
    call 2 key=k params="requestState":"a","inputResponses":{"q":1} -> sends op_1
    answer op_1 502 -> unknown
    call 3 key=k params="requestState":"a","inputResponses":{"q":2} -> outcome_unknown
    resolve op_1 not_applied
    call 4 key=k -> sends op_1
  )x");
}

TEST(Mcp, SendsARoundAgainThatAsksForItself) {
  expect_transcript(R"x(
    listed /mcp protocol=mcp
    call 1 key=k params="requestState":"busy" -> sends op_1
    answer op_1 200 result={"resultType":"input_required","requestState":"busy"} -> not_applied
    call 2 key=k params="requestState":"busy" -> sends op_1
  )x");
}

TEST(Mcp, StartsAfreshAfterARoundWithNoEffectOrOnceItsAnswersHaveExpired) {
  expect_transcript(R"x(
    listed /mcp protocol=mcp keep_response=1h
    call 1 key=k -> sends op_1
    answer op_1 200 result={"resultType":"input_required","requestState":"a"} -> not_applied
    call 2 key=k params="requestState":"a" -> sends op_1
    answer op_1 200 error='{"code":-32602,"message":"Invalid or expired requestState"}' -> not_applied
    call 3 key=k -> sends op_1
    answer op_1 200 result={"resultType":"input_required","requestState":"b"} -> not_applied
    after 1h
    call 4 key=k params="arguments":{"to":1} -> sends op_2
  )x");
}

TEST(Mcp, FreesTheKeyOnlyIfTheToolDidNotRun) {
  expect_transcript(R"x(
    listed /mcp protocol=mcp
    call 1 key=k -> sends op_1
    answer op_1 200 error={"code":-32600} -> not_applied
    call 1 key=k -> sends op_1
    answer op_1 200 stream=true error={"code":-32601} -> not_applied
    call 1 key=k -> sends op_1
    answer op_1 200 error={"code":-32042} -> not_applied
    call 1 key=k -> sends op_1
    answer op_1 400 error='{"code":-32602,"message":"Output validation error"}' -> completed
    call 1 -> passes
    call 1 key=l -> sends op_2
    answer op_2 200 error={"code":-32603} -> completed
    call 1 key=m -> sends op_3
    answer op_3 200 result={"isError":true} -> completed
  )x");
}

TEST(Mcp, TakesAResultFromAResumedStreamOfTheSameSession) {
  expect_transcript(R"x(
    listed /mcp protocol=mcp
    call 1 key=k 'Mcp-Session-Id: s' -> sends op_1
    answer op_1 200 stream=true body='id: e1|data:||' -> unknown
    resume 1 'Last-Event-ID: e1' 'Mcp-Session-Id: t' result={"content":[]} -> none
    resume 2 'Last-Event-ID: e1' 'Mcp-Session-Id: s' result={"content":[]} -> none
    resume 1 'Last-Event-ID: e1' 'Mcp-Session-Id: s' result={"tools":[]} -> none
    resume 1 'Last-Event-ID: e7' 'Mcp-Session-Id: s' result={"content":[]} -> op_1 completed
    call 9 key=k -> replays 200 event: message data: {"jsonrpc":"2.0","id":9,"result":{"content":[]}}
  )x");
}

TEST(Mcp, KnowsACallWithNoSessionByItsLastEvent) {
  expect_transcript(R"x(
    listed /mcp protocol=mcp
    call 1 key=k -> sends op_1
    answer op_1 200 stream=true body='id: e1|data:||' -> unknown
    resume 1 'Last-Event-ID: e2' result={"content":[]} -> none
    resume 1 'Last-Event-ID: e1' result={"content":[]} -> op_1 completed
  )x");
}

TEST(Mcp, GivesAnIdThatIsUsedAgainToTheLaterCall) {
  expect_transcript(R"x(
    listed /mcp protocol=mcp
    call 1 key=k 'Mcp-Session-Id: s' -> sends op_1
    answer op_1 502 -> unknown
    call 1 key=l 'Mcp-Session-Id: s' -> sends op_2
    call null method=notifications/cancelled params="requestId":1 -> passes
    call null method=notifications/cancelled params="requestId":1 'Mcp-Session-Id: s' -> cancels op_2
    answer op_2 200 result={"content":[]} -> completed
    resume 1 'Last-Event-ID: e' 'Mcp-Session-Id: s' result={"content":[]} -> none
    operation op_1 -> unknown (unknown)
  )x");
}

TEST(Mcp, LetsATasksHandleHoldTheFenceUntilItSettlesOrIsResolved) {
  expect_transcript(R"x(
    listed /mcp protocol=mcp fence=mail
    call 1 key=k token=1 -> sends op_1 behind mail
    answer op_1 200 result={"resultType":"task","taskId":"t"} -> pending
    call 2 key=k token=1 -> replays 200 {"jsonrpc":"2.0","id":2,"result":{"resultType":"task","taskId":"t"}}
    call 3 token=2 -> waits, else fence_draining
    after 2m
    call 3 key=l token=2 -> sends op_2 behind mail
    answer op_2 200 result={"task":{"taskId":"u"}} -> pending
    call 4 token=3 -> waits, else fence_draining
    resolve op_2 applied
    call 4 token=3 -> sends op_3 behind mail
    call 5 key=l token=3 -> replays 200 {"jsonrpc":"2.0","id":5,"result":{"task":{"taskId":"u"}}}
  )x");
}

TEST(Mcp, GivesAResultTheTypeThatTheAskingRevisionRequires) {
  expect_transcript(R"x(
    listed /mcp protocol=mcp
    call 1 key=k -> sends op_1
    answer op_1 200 result={"content":[]} -> completed
    call 2 key=k 'MCP-Protocol-Version: 2025-11-25' -> replays 200 {"jsonrpc":"2.0","id":2,"result":{"content":[]}}
    call 2 key=k 'MCP-Protocol-Version: 2026-07-28' -> replays 200 {"jsonrpc":"2.0","id":2,"result":{"resultType":"complete","content":[]}}
    call 1 key=l -> sends op_2
    answer op_2 504 -> unknown
    resolve op_2 applied 200 sent
    call 2 key=l 'MCP-Protocol-Version: 2026-07-28' -> replays 200 {"jsonrpc":"2.0","id":2,"result":{"resultType":"complete","isError":false,"content":[{"type":"text","text":"sent"}]}}
  )x");
}

}  // namespace

}  // namespace picket::test
