// Which writes of a task's later run are new, which are retries, and which may be either.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "policy/message/excerpt.hpp"
#include "policy/message/parts.hpp"
#include "tests/support/transcript.hpp"

namespace picket::test {
namespace {

TEST(Steps, TakeAnIdenticalWriteForARetryUnderAnyClaim) {
  expect_transcript(R"(
    listed /p fence=t step=s
    claim t                                  -> token 1
    send POST /p token=1 body=hi             -> sends op_1 as spare-1 behind t
    send POST /p token=1 body=hi key=a       -> waits, else in_flight
    answer op_1 201 body=one                 -> completed
    send POST /p token=1 body=hi             -> replays 201 one
    release t 1
    claim t                                  -> token 2
    send POST /p token=2 body=hi key=b       -> replays 201 one
    send POST /p token=2 body=hi key=b       -> replays 201 one
    send POST /p token=2 body=ho key=b       -> key_reused
    send POST /p token=1 body=hi             -> replays 201 one
    send POST /p token=1 body=hi 'Cookie: a' -> stale_token
    send POST /p token=1 body=ho             -> stale_token
  )");
}

TEST(Steps, AskBeforeTheyRepeatAWriteWhoseAnswerTheClaimHasHad) {
  expect_transcript(R"(
    listed /p fence=t step=s
    claim t                              -> token 1
    send POST /p token=1 body=ping key=a -> sends op_1 behind t
    answer op_1 201 body=one             -> completed
    send POST /p token=1 body=ping key=b -> maybe_done op_1
    renew t 1 heard=op_1
    send POST /p token=1 body=ping key=b -> sends op_2 behind t
    answer op_2 201 body=two             -> completed
    doubts t                             -> none
    release t 1
    claim t                              -> token 2
    send POST /p token=2 body=ping key=c -> replays 201 one
    send POST /p token=2 body=ping key=d -> replays 201 two
    send POST /p token=2 body=ping key=c -> replays 201 one
    send POST /p token=2 body=ping key=e -> maybe_done op_1 op_2
  )");
}

TEST(Steps, RefuseANewWriteUntilTheClaimHasHeardOfEachEarlierOne) {
  expect_transcript(R"(
    listed /p fence=t step=s
    claim t                     -> token 1
    send POST /p token=1 body=a -> sends op_1 as spare-1 behind t
    send POST /p token=1 body=b -> sends op_2 as spare-2 behind t
    send POST /p token=1 body=c -> sends op_3 as spare-3 behind t
    answer op_1 201 body=first  -> completed
    answer op_2 201             -> completed
    answer op_3 400             -> not_applied
    release t 1
    claim t                     -> token 2
    send POST /p token=2 body=A -> maybe_done op_1 op_2
    refused '"request":"a","response":"first"' -> 422
    send POST /p token=2 body=b -> replays 201
    send POST /p token=2 body=A -> maybe_done op_1
    complete t 2 sure=true      -> conflict in_doubt=["op_1"]
    renew t 2 heard=op_1
    send POST /p token=2 body=d -> sends op_4 as spare-4 behind t
    complete t 2 sure=true      -> conflict in_doubt=["op_4"]
    answer op_4 201             -> completed
    release t 2 sure=true
    claim t                     -> token 3
    send POST /p token=3 body=e -> maybe_done op_1 op_2 op_4
  )");
}

TEST(Steps, CompareOnlyWithinOneTaskStepAndScope) {
  expect_transcript(R"(
    listed /p fence={query:f} step={query:s} scope={?header:Account}
    claim t                                   -> token 1
    send POST /p?f=t&s=a token=1 key=a        -> sends op_1 behind t
    answer op_1 201                           -> completed
    release t 1
    claim t                                   -> token 2
    claim u                                   -> token 3
    send POST /p?f=t&s=b token=2 key=b        -> sends op_2 behind t
    send POST /p?f=t&s=a token=2 key=c 'Account: x' -> sends op_3 behind t
    send POST /p?f=u&s=a token=3 key=d        -> sends op_4 behind u
    send POST /p?f=outside&s=a token=9        -> sends op_5 behind outside
    send POST /p?f=outside&s=a token=9        -> sends op_6 behind outside
    send POST /p?f=t token=2                  -> bad_request
    send POST /p?f=t&s=a token=2 'Picket-Heard: 7' -> bad_request
  )");
}

TEST(Steps, WaitForAWriteWhoseClientHasLeft) {
  expect_transcript(R"(
    listed /p fence=t step=s
    claim t                           -> token 1
    send POST /p token=1 body=a key=a -> sends op_1 behind t
    leave op_1 1
    doubts t                          -> op_1
    send POST /p token=1 body=A key=b -> waits, else in_flight
    answer op_1 201                   -> completed
    doubts t                          -> none
    send POST /p token=1 body=A key=b -> maybe_done op_1
    send POST /p token=1 body=a key=c -> replays 201
    send POST /p token=1 body=b key=d -> sends op_2 behind t
    overdue op_2
    answer op_2 201                   -> completed
    send POST /p token=1 body=B key=e -> maybe_done op_2
  )");
}

TEST(Steps, NeverResendAnUnknownWriteInOtherWords) {
  expect_transcript(R"(
    listed /p fence=t step=s on_unknown=resend
    claim t ttl=1h                    -> token 1
    send POST /p token=1 body=a key=a -> sends op_1 behind t
    answer op_1 502                   -> unknown
    send POST /p token=1 body=A key=b -> outcome_unknown
    send POST /p token=1 body=a key=c -> sends op_1 as a behind t
    send POST /p token=1 body=A key=b -> waits, else in_flight
    answer op_1 400                   -> unknown
    renew t 1 heard=op_1
    send POST /p token=1 body=A key=b -> outcome_unknown
    after 2m
    renew t 1 heard=op_1
    doubts t                          -> none
    send POST /p token=1 body=b key=d -> sends op_2 behind t
  )");
}

TEST(Steps, KnowAMatchedKeyAlsoWithoutAClaim) {
  expect_transcript(R"(
    listed /p step=s
    claim t                                             -> token 1
    send POST /p 'Fencing-Name: t' token=1 body=a key=a -> sends op_1 behind t
    answer op_1 201 body=one                            -> completed
    release t 1
    claim t                                             -> token 2
    send POST /p 'Fencing-Name: t' token=2 body=a key=b -> replays 201 one
    send POST /p body=a key=b                           -> replays 201 one
    send POST /p body=b key=b                           -> key_reused
  )");
}

TEST(Steps, KeepTheFirstKeyWithWhichAClaimMeetsAnUnknownWrite) {
  expect_transcript(R"(
    listed /p fence=t step=s
    claim t ttl=1h                    -> token 1
    send POST /p token=1 body=a key=a -> sends op_1 behind t
    answer op_1 502                   -> unknown
    send POST /p token=1 body=a key=b -> outcome_unknown
    after 2m
    renew t 1 heard=op_1
    send POST /p token=1 body=a key=b -> outcome_unknown
    release t 1
    claim t                           -> token 2
    send POST /p token=2 body=a key=c -> outcome_unknown
    send POST /p token=2 body=a key=d -> outcome_unknown
    resolve op_1 applied
    send POST /p token=2 body=x key=c -> key_reused
    send POST /p token=2 body=x key=b -> maybe_done op_1
    send POST /p token=2 body=x key=d -> maybe_done op_1
  )");
}

TEST(Steps, LeadARerunThroughTheRedirectThatCameBeforeItsWrite) {
  expect_transcript(R"(
    listed /{name} fence=t step=s
    claim t                             -> token 1
    send POST /old token=1 body=a key=a -> sends op_1 behind t
    answer op_1 307 body=moved          -> not_applied
    send POST /new token=1 body=a key=a -> sends op_2 behind t
    answer op_2 201 body=one            -> completed
    release t 1
    claim t                             -> token 2
    send POST /old token=2 body=a key=b -> replays 307 moved
    send POST /new token=2 body=a key=b -> replays 201 one
    send POST /old token=2 body=a key=b -> replays 307 moved
    complete t 2 sure=true
  )");
  expect_transcript(R"(
    listed /{name} fence=t step=s
    claim t                       -> token 1
    send POST /old token=1 body=a -> sends op_1 as spare-1 behind t
    answer op_1 307 body=moved    -> not_applied
    send POST /new token=1 body=a -> sends op_2 as spare-2 behind t
    answer op_2 201 body=one      -> completed
    release t 1
    claim t                       -> token 2
    send POST /old token=2 body=a -> replays 307 moved
    send POST /old token=2 body=A -> maybe_done op_2
    renew t 2 heard=op_2
    send POST /old token=2 body=b -> sends op_3 as spare-3 behind t
    answer op_3 307               -> not_applied
    release t 2
    claim t                       -> token 3
    send POST /old token=3 body=b -> maybe_done op_2
  )");
}

TEST(Steps, LeaveEachClaimInDoubtAboutAnUnknownWrite) {
  expect_transcript(R"(
    listed /p fence=t step=s
    add t max_claims=1
    claim pool=default                -> t, token 1
    send POST /p token=1 body=a key=a -> sends op_1 behind t
    answer op_1 502                   -> unknown
    after 2m
    claim pool=default                -> t, token 2
    complete t 2 sure=true            -> conflict in_doubt=["op_1"]
    release t 2
    claim pool=default                -> t, token 3
    release t 3
    doubts t                          -> op_1 stuck=3 blocked_by=op_1
    resolve op_1 applied
    claim pool=default                -> t, token 4
    doubts t                          -> none
    send POST /p token=4 body=A key=b -> maybe_done op_1
  )");
}

TEST(Steps, KeepADoubtWhateverTheVerdictUntilItsRequestIsAnswered) {
  expect_transcript(R"(
    listed /p fence=t step=s
    claim t                           -> token 1
    send POST /p token=1 body=a key=a -> sends op_1 behind t
    answer op_1 502                   -> unknown
    resolve op_1 not_applied
    complete t 1 sure=true            -> conflict in_doubt=["op_1"]
    send POST /p token=1 body=a key=b -> sends op_2 behind t
    answer op_2 201                   -> completed
    complete t 1 sure=true
  )");
}

TEST(Steps, UnderReplayAreOneEffect) {
  expect_transcript(R"(
    listed /p fence=t step=s on_reworded=replay
    claim t                           -> token 1
    send POST /p token=1 body=a key=a -> sends op_1 behind t
    answer op_1 201 body=one          -> completed
    send POST /p token=1 body=b key=b -> step_limit
    release t 1
    claim t                           -> token 2
    send POST /p token=1 body=A key=c -> stale_token
    send POST /p token=2 body=A key=c -> replays 201 one reworded
    send POST /p token=2 body=A key=c -> replays 201 one reworded
    send POST /p token=2 body=a key=c -> key_reused
    send POST /p token=2 body=b key=d -> step_limit
  )");
}

TEST(Steps, UnderSendLetOtherWordsThroughUpToTheirLimit) {
  expect_transcript(R"(
    listed /p fence=t step=s on_reworded=send max_per_task=2
    claim t                           -> token 1
    send POST /p token=1 body=a key=a -> sends op_1 behind t
    answer op_1 502                   -> unknown
    send POST /p token=1 body=b key=b -> sends op_2 behind t
    send POST /p token=1 body=c key=c -> step_limit
    answer op_2 400                   -> not_applied
    send POST /p token=1 body=c key=c -> sends op_3 behind t
    send POST /p token=1 body=a key=d -> outcome_unknown
  )");
}

TEST(Steps, AreForgottenButForWhatIsOrBecomesUnknown) {
  expect_transcript(R"(
    listed /p fence=t step={query:s}
    claim t                            -> token 1
    send POST /p?s=done token=1 key=a  -> sends op_1 behind t
    send POST /p?s=lost token=1 key=b  -> sends op_2 behind t
    send POST /p?s=late token=1 key=c  -> sends op_3 behind t
    send POST /p?s=later token=1 key=d -> sends op_4 behind t
    answer op_1 201                    -> completed
    answer op_2 502                    -> unknown
    reopen t forget=true
    answer op_3 201                    -> completed
    answer op_4 502                    -> unknown
    resolve op_2 applied
    after 2m
    claim t                            -> token 2
    send POST /p?s=done token=2 key=a  -> replays 201
    send POST /p?s=done token=2 key=e  -> sends op_5 behind t
    send POST /p?s=lost token=2 body=x -> maybe_done op_2
    send POST /p?s=late token=2 key=f  -> sends op_6 behind t
    send POST /p?s=later token=2       -> outcome_unknown
  )");
}

TEST(Steps, KeepTheStartOfAWriteAsLongAsItsAnswer) {
  expect_transcript(R"(
    listed /p fence=t step=s keep_response=1m
    claim t                            -> token 1
    send POST /p token=1 body=a key=a  -> sends op_1 behind t
    answer op_1 201 body=one           -> completed
    after 1m
    sweep
    claim t                            -> token 2
    send POST /p token=2 body=A        -> maybe_done op_1
    refused '"request":"","response":""' -> 422
    send POST /p token=2 body=a        -> response_gone
    send POST /p token=2 body=b key=b  -> sends op_2 behind t
  )");
}

TEST(Steps, LetAClaimHearOfManyWritesThatItWasRefusedFor) {
  std::string first;
  std::string second;
  std::string heard;
  for (int n = 1; n <= 40; ++n) {
    first += fmt::format(
        "send POST /p?to={0} token=1 key={0} -> sends op_{0} behind t\n"
        "answer op_{0} 201 -> completed\n",
        n);
    second += fmt::format("send POST /p?to={0} token=2 body=again -> maybe_done op_{0}\n", n);
    heard += fmt::format("renew t 2 heard=op_{}\n", n);
  }
  expect_transcript("listed /p fence=t step={query:to}\nclaim t -> token 1\n" + first +
                    "release t 1\nclaim t -> token 2\n" + second + heard + "doubts t -> none\n");
}

TEST(TheBriefOfAResponse, HidesWhatIsNamedLikeACredential) {
  EXPECT_EQ(brief_of(make_response(201, "application/json", R"({"id":7,"client_secret":"abc"})")),
            R"({"id":7,"client_secret":"***"})");
}

TEST(TheBriefOfARequest, HidesWhatIsNamedLikeACredential) {
  const auto brief = [](std::string_view query, std::string_view body) {
    const Headers none;
    return brief_of(query, Parts(none, {body.size(), body}));
  };
  EXPECT_EQ(brief("key=k1&monkey=2&X-Amz-Signature=ab", "token=xoxb-1&text=hi"),
            "?key=**&monkey=2&X-Amz-Signature=**\ntoken=******&text=hi");
  EXPECT_EQ(brief("", R"({"a":"my token","Password" : "p\"q","max_tokens":5})"),
            R"({"a":"my token","Password" : "****","max_tokens":5})");
  EXPECT_EQ(brief("", "name=\"api_key\"\r\n\r\nabc\r\n--b"), "name=\"api_key\"\r\n\r\n***\r\n--b");
  EXPECT_EQ(brief("", std::string(2000, 'x')).size(), brief_bytes);
}

}  // namespace
}  // namespace picket::test
