// What a retry may change, and what makes it another request or another caller.

#include <gtest/gtest.h>

#include "tests/support/transcript.hpp"

namespace picket::test {
namespace {

TEST(Retries, MayNotChooseAnotherAccountActionOrPart) {
  expect_transcript(R"x(
    send POST /a key=k 'Stripe-Account: 1' 'Upload-Offset: 0' -> sends op_1
    answer op_1 201 -> completed
    send POST /a key=k 'upload-offset: 0' 'STRIPE-ACCOUNT: 1' 'Host: b.test' -> replays 201
    send POST /a key=k 'Stripe-Account: 2' 'Upload-Offset: 0' -> key_reused
    refused 'headers that choose an account' -> 422
    send POST /a key=k 'Stripe-Account: 1' -> key_reused
    send POST /a key=k 'Connection: Stripe-Account' -> bad_request
    send POST /s key=s 'Content-Type: application/soap+xml; action="a"' -> sends op_2
    send POST /s key=s 'Content-Type: application/soap+xml; action="b"' -> key_reused
  )x");
}

TEST(Retries, MayNotChangeTheNameInAPreservedHost) {
  expect_transcript(R"x(
    listed defaults host=preserve
    send POST /a key=k 'Host: a.test:80' -> sends op_1
    send POST /a key=k 'Host: A.test.:81' -> waits, else in_flight
    send POST /a key=k 'Host: b.test:80' -> key_reused
    send POST /a key=l 'Host: 127.0.0.1:80' -> sends op_2
    send POST /a key=l 'Host: [::1]:81' -> waits, else in_flight
  )x");
}

TEST(Retries, AreToldWhereTheyDifferOnlyIfTheyCouldHaveTheReplay) {
  expect_transcript(R"x(
    send POST /a?x=1&y=2 key=k 'Authorization: ann' body=1 -> sends op_1
    send PUT /a?x=1&y=2 key=k 'Authorization: ann' body=1 -> key_reused
    refused 'belongs to POST \"/a\"' -> 422
    send POST /a?x=2&y=2 key=k 'Authorization: ann' body=1 -> key_reused
    refused 'another query' -> 422
    send POST /a?y=2&x=1 key=k 'Authorization: ann' body=2 -> key_reused
    refused 'another body' -> 422
    refused '"operation":"op_1","state":"in_flight"' -> 422
    events -> refusal (key_reused: PUT "/a" with the key "k"), refusal (key_reused: POST "/a" with the key "k"), refusal (key_reused: POST "/a" with the key "k")
    send POST /a key=k 'Authorization: bob' -> key_reused
    refused '"code":"key_reused","error"' -> 422
  )x");
}

TEST(Retries, KeepTheirCredentialInAnyUsualHeader) {
  expect_transcript(R"x(
    send POST /a key=k 'Private-Token: ann' 'Cookie: c' 'X-Csrf-Token: 1' -> sends op_1
    answer op_1 201 -> completed
    send POST /a key=k 'private-token: ann' 'Cookie: c' 'X-Csrf-Token: 2' -> replays 201
    send POST /a key=k 'Private-Token: bob' 'Cookie: c' -> key_other_credential
    send POST /a key=k 'Private-Token: ann' 'Cookie: d' -> key_other_credential
    send POST /a key=k 'Private-Token: ann' 'Cookie: c' 'X-Shopify-Access-Token: x' -> key_other_credential
    send POST /a key=k 'Private-Token: ann' 'Cookie: c' 'X-Token: x' -> key_other_credential
    send POST /a key=k 'Private-Token: ann' 'Cookie: c' 'X-Api-Secret-Key: x' -> key_other_credential
  )x");
}

TEST(Retries, MayBeSignedAnew) {
  expect_transcript(R"x(
    send POST /a key=k 'Authorization: OAuth oauth_token="t", oauth_nonce="a"' -> sends op_1
    send POST /a key=k 'Authorization: OAuth oauth_nonce="b",oauth_token="t"' -> waits, else in_flight
    send POST /a key=k 'Authorization: OAuth oauth_token="u", oauth_nonce="a"' -> key_other_credential
    send POST /a key=l 'Authorization: AWS4-HMAC-SHA256 Credential=A/20300101/x, Signature=1' -> sends op_2
    send POST /a key=l 'Authorization: AWS4-HMAC-SHA256 Credential=A/20300102/x, Signature=2' -> waits, else in_flight
    send POST /a key=m 'Authorization: OAuth a-bearer-token' -> sends op_3
    send POST /a key=m 'Authorization: OAuth another' -> key_other_credential
  )x");
}

TEST(Retries, AreToldApartByAllOfTheSignersName) {
  expect_transcript(R"x(
    send POST /a key=k 'Authorization: Digest username="Doe, Jane", realm="r", nc=1' -> sends op_1
    send POST /a key=k 'Authorization: Digest nc=2, username="Doe, Jane", realm="r"' -> waits, else in_flight
    send POST /a key=k 'Authorization: Digest username="Doe, John", realm="r", nc=1' -> key_other_credential
    send POST /a key=l 'Authorization: Digest username*=J%C3%A4n, realm="r"' -> sends op_2
    send POST /a key=l 'Authorization: Digest username*=J%C3%B6n, realm="r"' -> key_other_credential
    send POST /a key=m 'Authorization: Signature keyId="CN=\",O=a"' -> sends op_3
    send POST /a key=m 'Authorization: Signature keyId="CN=\",O=b"' -> key_other_credential
  )x");
}

TEST(Retries, MayChangeTheIgnoredFieldsOfAForm) {
  expect_transcript(R"x(
    listed defaults ignore_fields=/sectok
    send POST /a key=k type=form body=sectok=1&text=a -> sends op_1
    send POST /a key=k type=form body=text=a&sectok=2 -> waits, else in_flight
    send POST /a key=k type=form body=text=b&sectok=1 -> key_reused
    send POST /a key=l 'Content-Type: multipart/form-data; boundary=x' body='--x|Content-Disposition: form-data; name=sectok||1|--x--' -> sends op_2
    send POST /a key=l 'Content-Type: multipart/form-data; boundary=x' body='--x|Content-Disposition: form-data; name=sectok||2|--x--' -> waits, else in_flight
    send POST /a key=l 'Content-Type: multipart/form-data; boundary=x' body='--x|Content-Disposition: form-data; name=text||1|--x--' -> key_reused
  )x");
}

TEST(Retries, MayChangeAnIgnoredFieldInsideTheObjectThatIsTheirKey) {
  expect_transcript(R"x(
    listed defaults key_from={json:/order} ignore_fields=/order/at,/id
    send POST /a type=json body={"order":{"id":1,"at":1}} -> sends op_1
    send POST /a type=json body={"order":{"id":1,"at":2}} -> waits, else in_flight
    send POST /a type=json body={"order":{"id":2,"at":1}} -> sends op_2
  )x");
}

TEST(Retries, OfWhatTheFirstReleaseStoredAreComparedAsItDid) {
  expect_transcript(R"x(
    send POST /a key=k type=json 'Stripe-Account: 1' 'Private-Token: a' body=["\ud83d"] -> sends op_1
    answer op_1 201 -> completed
    as_released op_1 POST /a key=k type=json body=["\ud83d"]
    send POST /a key=k type=json 'Stripe-Account: 1' 'Private-Token: a' body=["\ud83d"] -> replays 201
    send POST /a key=k type=json body='[ "\ud83d" ]' -> key_reused
  )x");
}

TEST(Retries, GetTheirKeyFromAnyValueOrElseFromTheHeader) {
  expect_transcript(R"x(
    listed defaults key_from=order/{json:/order}
    send POST /a type=json body={"order":{"a":1,"b":"\ud83d"}} -> sends op_1
    send POST /a type=json body={"order":{"b":"\ud83d","a":1.0}} key=k -> waits, else in_flight
    send POST /a type=json body={"order":{"a":2}} -> sends op_2
    send POST /a type=json body={} key=k -> sends op_3
    send POST /a type=json body={} key=k -> waits, else in_flight
    send POST /a type=json body={"order":"\ud83d"} -> bad_key
    send POST /a type=json body={"order":1,} -> bad_key
    refused 'a trailing comma. Correct the request.' -> 400
  )x");
}

}  // namespace

}  // namespace picket::test
