// What a status means, and what the key stands for afterwards.

#include <gtest/gtest.h>

#include "tests/support/transcript.hpp"

namespace picket::test {
namespace {

TEST(Statuses, OfGatewaysOutrankAClassButNotANumber) {
  expect_transcript(R"x(
    listed /classes not_applied_on=4,5 unknown_on=3
    listed /numbers not_applied_on=408 unknown_on=307,503,529
    send POST /classes key=a -> sends op_1
    answer op_1 308 -> not_applied
    send POST /classes key=a -> sends op_1
    answer op_1 501 -> not_applied
    send POST /classes key=a -> sends op_1
    answer op_1 530 -> not_applied
    send POST /classes key=a -> sends op_1
    answer op_1 499 -> unknown
    send POST /classes key=b -> sends op_2
    answer op_2 524 -> unknown
    send POST /numbers key=c -> sends op_3
    answer op_3 408 -> not_applied
    send POST /numbers key=c -> sends op_3
    answer op_3 307 -> unknown
    send POST /numbers key=d -> sends op_4
    answer op_4 503 'Retry-After: 1' -> unknown
  )x");
}

TEST(Statuses, OfARedirectAreGivenAgainOnceTheKeyHasFollowedThem) {
  expect_transcript(R"x(
    send POST /a key=k -> sends op_1
    answer op_1 307 body=to-b -> not_applied
    send POST /a key=k -> sends op_1
    answer op_1 307 body=to-b -> not_applied
    send POST /b key=k -> sends op_2
    answer op_2 308 body=to-c -> not_applied
    send POST /c key=k -> sends op_3
    send POST /a key=k -> replays 307 to-b
    answer op_3 201 body=made -> completed
    send POST /b key=k -> replays 308 to-c
    send POST /c key=k -> replays 201 made
    send POST /a key=k 'Authorization: other' -> key_other_credential
    send POST /a key=k body=other -> key_reused
  )x");
}

TEST(Statuses, OnARouteThatBuildsKeysStrandNoDelivery) {
  expect_transcript(R"x(
    listed /hook key_from={header:Id}
    listed /brief key_from={header:Id} keep_response=1h
    listed /usual key_from={header:Idempotency-Key}
    send POST /hook 'Id: 1' -> sends op_1
    answer op_1 500 -> unknown
    send POST /usual key=k -> sends op_2
    answer op_2 500 -> completed
    send POST /hook 'Id: 2' -> sends op_3
    answer op_3 200 body=thanks -> completed
    send POST /brief 'Id: 3' -> sends op_4
    answer op_4 200 body=thanks -> completed
    after 29d
    sweep
    send POST /hook 'Id: 2' -> replays 200 thanks
    send POST /brief 'Id: 3' -> response_gone
    send POST /usual key=k -> response_gone
    resolve op_1 applied 200 found
    after 29d
    send POST /hook 'Id: 1' -> replays 200 found
  )x");
}

}  // namespace

}  // namespace picket::test
