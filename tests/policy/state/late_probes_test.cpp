// What a probe that is configured after a write can be filled in from, and when it proves nothing.

#include <gtest/gtest.h>

#include "tests/support/transcript.hpp"

namespace picket::test {
namespace {

TEST(LateProbes, AreFilledInFromThePathTheFenceAndTheKey) {
  expect_transcript(R"(
    listed /shops/{shop} fence=shop/{shop}
    send POST /shops/a%20b?page=2 key=k&1 token=1  -> sends op_1 behind shop/a b
    answer op_1 502                                -> unknown
    late op_1                                      -> the route /shops/{shop} has no probe
    give_probe /x/{?query:page}
    late op_1  -> "/x/{?query:page}" needs more than the path, the key and what keep_request has kept
    give_probe /x applied_if=changed
    late op_1  -> a probe with applied_if = "changed" must be there before the write
    give_probe /{shop}?f={fence}&k={header:idempotency-key}
    late op_1  -> GET /a%20b?f=shop%2Fa%20b&k=k%261
  )");
}

TEST(LateProbes, TakeAKeyApartOnlyWhereThereIsOneWayTo) {
  expect_transcript(R"(
    listed /{box} key_from={box}/{json:/to}:{json:/ref}!
    send POST /out body={"to":"ann","ref":"r/1"}    -> sends op_1
    send POST /out body={"to":"ann:r","ref":"2"}    -> sends op_2
    send POST /out key=out/bob:r3! body={"to":"b"}  -> sends op_3
    give_probe /{json:/ref} match={json:/to}
    late op_1  -> GET /r%2F1 for ann
    late op_2  -> "/{json:/ref}" needs more than the path, the key and what keep_request has kept
    late op_3  -> "/{json:/ref}" needs more than the path, the key and what keep_request has kept
  )");
}

TEST(LateProbes, ReadOnlyWhatIsKeptWhole) {
  expect_transcript(R"(
    listed /{any} keep_request=16
    send POST /a?q=1 key=a type=form body=ref=r1               -> sends op_1
    send POST /b?q=2 key=b type=form body=ref=r2345678901234   -> sends op_2
    send POST /c?q=34567890123456789 key=c                     -> sends op_3
    send POST /d?q=4 key=d type=form body=other=1              -> sends op_4
    give_probe /{query:q}/{form:ref}
    late op_1  -> GET /1/r1
    late op_2  -> "/{query:q}/{form:ref}" needs more than the path, the key and what keep_request has kept
    late op_4  -> the request lacks a value that the probe needs
    give_probe /{query:q}
    late op_2  -> GET /2
    late op_3  -> "/{query:q}" needs more than the path, the key and what keep_request has kept
  )");
}

TEST(LateProbes, ComeFromTheRouteThatTheWriteWouldTakeNow) {
  expect_transcript(R"(
    listed /files/{name}
    send PUT /files/a%2Fb key=a  -> sends op_1
    send PUT /orders/7 key=b     -> sends op_2
    send PUT /mails/7 key=c      -> sends op_3
    listed /mails/{id} when={"header:X-Kind":"bulk"}
    listed /{kind}/{rest...}
    give_probe /find/{rest}
    late op_1  -> which route it would take now cannot be told from what is kept of it
    late op_2  -> GET /find/7
    late op_3  -> which route it would take now cannot be told from what is kept of it
  )");
}

TEST(LateProbes, AreSpoiledByALaterWriteWithTheirUrlBeforeOrAfterTheyCome) {
  expect_transcript(R"(
    listed /{id}
    send PUT /1 key=a  -> sends op_1
    answer op_1 409    -> not_applied
    after 1s
    send PUT /1 key=b  -> sends op_2
    send PUT /2 key=c  -> sends op_3
    send PUT /2 key=d  -> sends op_4
    send PUT /3 key=e  -> sends op_5
    after 1s
    send PUT /1 key=a  -> sends op_1
    answer op_2 502    -> unknown
    answer op_3 502    -> unknown
    answer op_4 502    -> unknown
    answer op_5 502    -> unknown
    give_probe /{id}
    late op_2          -> another write was admitted later, with the same probe URL
    late op_3          -> another write was admitted later, with the same probe URL
    late op_4          -> GET /2
    due op_4           -> now
    arm op_5
    due op_5           -> never
    route applied_if=exists
    write key=f url=http://store.test:9000/3 -> sends op_6
    begin_probe op_5   -> spoiled: op_6 was admitted later, with the same probe URL
  )");
}

TEST(LateProbes, AreSpoiledByTheSameRequestUnderANewKeyAndByARestore) {
  expect_transcript(R"(
    listed /mails keep_request=99
    send POST /mails key=a body={"ref":1}  -> sends op_1
    send POST /mails key=b body={"ref":1}  -> sends op_2
    send POST /mails key=c body={"ref":3}  -> sends op_3
    answer op_1 502                        -> unknown
    answer op_2 201                        -> completed
    give_probe /{json:/ref}
    late op_1  -> another write was admitted later, with the same probe URL
    start_over 0s
    late op_3  -> the ledger may have lost a later write
  )");
}

}  // namespace
}  // namespace picket::test
