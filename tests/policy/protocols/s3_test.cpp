// Objects: their fences, the keys of an SDK, and what an answer proves.

#include <gtest/gtest.h>

#include "tests/support/transcript.hpp"

namespace picket::test {
namespace {

TEST(S3, TakesSlashesDotsAndSemicolonsForPartOfAName) {
  expect_transcript(R"x(
    listed defaults protocol=s3 fence={path}
    send PUT /b/a/c token=5 -> sends op_1 behind /b/a/c
    send PUT /b/a//c token=1 -> sends op_2 behind /b/a//c
    send PUT /b/a/x/../c;v token=1 -> sends op_3 behind /b/a/x/../c;v
    send PUT /b/a%2F%63 token=1 -> stale_token
    refused <Code>stale_token</Code> -> 412
  )x");
}

TEST(S3, TakesAnInvocationIdForAKeyOnlyWithItsMethodAndTarget) {
  expect_transcript(R"x(
    listed defaults protocol=s3
    send PUT /b/o?partNumber=1&X-Amz-Signature=1 'amz-sdk-invocation-id: i' 'Authorization: AWS4-HMAC-SHA256 Credential=OLD/2030, Signature=1' -> sends op_1
    send PUT /b/o?partNumber=1 'amz-sdk-invocation-id: i' 'Authorization: AWS4-HMAC-SHA256 Credential=OLD/2030, Signature=2' -> waits, else in_flight
    refused <Code>in_flight</Code> -> 503
    answer op_1 200 -> completed
    send PUT /b/o?X-Amz-Signature=2&partNumber=1 'amz-sdk-invocation-id: i' 'Authorization: AWS4-HMAC-SHA256 Credential=NEW/2030, Signature=3' -> replays 200
    send PUT /b/o?partNumber=1 'amz-sdk-invocation-id: i' 'Authorization: AWS4-HMAC-SHA256 Credential=OLD/2030, Signature=1' body=other -> key_reused
    send PUT /b/o?partNumber=2 'amz-sdk-invocation-id: i' -> sends op_2
    send DELETE /b/o?partNumber=2 'amz-sdk-invocation-id: i' -> sends op_3
  )x");
}

TEST(S3, FindsAnInvocationIdThatTheFirstReleaseStored) {
  expect_transcript(R"x(
    listed defaults protocol=s3
    send PUT /b/o 'amz-sdk-invocation-id: i' 'Authorization: AWS4-HMAC-SHA256 Credential=OLD/2030, Signature=1' -> sends op_1
    answer op_1 200 -> completed
    as_released op_1 PUT /b/o 'amz-sdk-invocation-id: i' 'Authorization: AWS4-HMAC-SHA256 Credential=OLD/2030, Signature=1'
    send PUT /b/o 'amz-sdk-invocation-id: i' 'Authorization: AWS4-HMAC-SHA256 Credential=OLD/2030, Signature=2' -> replays 200
    send PUT /b/o 'amz-sdk-invocation-id: i' 'Authorization: AWS4-HMAC-SHA256 Credential=NEW/2030, Signature=2' -> key_other_credential
    send PUT /b/other 'amz-sdk-invocation-id: i' 'Authorization: AWS4-HMAC-SHA256 Credential=OLD/2030, Signature=2' -> key_reused
  )x");
}

TEST(S3, BindsAKeyOfTheClientsOwnToItsAccessKeyAndItsChoices) {
  expect_transcript(R"x(
    listed defaults protocol=s3
    send PUT /b/o key=k 'Authorization: AWS4-HMAC-SHA256 Credential=ANN/2030, Signature=1' 'x-amz-copy-source: /b/x' -> sends op_1
    answer op_1 200 body=<CopyObjectResult/> -> completed
    send PUT /b/o key=k 'Authorization: AWS4-HMAC-SHA256 Credential=ANN/2030, Signature=2' 'x-amz-copy-source: /b/x' -> replays 200 <CopyObjectResult/>
    send PUT /b/o key=k 'Authorization: AWS4-HMAC-SHA256 Credential=BOB/2030, Signature=2' 'x-amz-copy-source: /b/x' -> key_other_credential
    send PUT /b/o key=k 'Authorization: AWS4-HMAC-SHA256 Credential=ANN/2030, Signature=2' 'x-amz-copy-source: /b/y' -> key_reused
    send PUT /b/o key=k 'Authorization: AWS4-HMAC-SHA256 Credential=ANN/2030, Signature=2' 'x-amz-copy-source: /b/x' 'X-Amz-Grant-Read: all' -> key_reused
  )x");
}

TEST(S3, TrustsOnlySlowDownAndAWholeDocument) {
  expect_transcript(R"x(
    listed defaults protocol=s3 on_unknown=hold
    send PUT /b/o key=a -> sends op_1
    answer op_1 503 body=<Error><Code>SlowDown</Code></Error> -> not_applied
    send PUT /b/o key=a -> sends op_1
    answer op_1 301 -> not_applied
    send PUT /b/o key=a -> sends op_1
    answer op_1 503 'Retry-After: 1' body=<Error><Code>SlowDownWrite</Code></Error> -> unknown
    send PUT /b/o key=b -> sends op_2
    answer op_2 500 -> unknown
    send PUT /b/o key=c -> sends op_3
    answer op_3 200 body='<?xml version="1.0"?>  <Error>' -> unknown
    send PUT /b/o key=d 'x-amz-copy-source: /b/x' -> sends op_4
    answer op_4 200 body=<CopyObjectResult><ETag>1</ETag> -> unknown
    send POST /b/o?uploadId=1 key=e -> sends op_5
    answer op_5 200 body='<?xml version="1.0"?>  ' -> unknown
    send POST /b/o?uploadId=1 key=f -> sends op_6
    answer op_6 200 body='<?xml version="1.0"?>  <Result><Error/></Result>' -> completed
    send PUT /b/o?uploadId=1&partNumber=1 key=g -> sends op_7
    answer op_7 200 -> completed
  )x");
}

TEST(S3, FencesEachObjectOfADelete) {
  expect_transcript(R"x(
    listed /b/{name...} protocol=s3 methods=PUT,DELETE fence={name}
    send POST /b?delete token=5 body=<Delete><Object><Key>a&amp;b</Key></Object><Object><Key>c</Key></Object></Delete> -> sends op_1 behind a&b, c
    send POST /b?delete token=4 body=<Delete><Object><Key><![CDATA[c]]></Key></Object></Delete> -> stale_token
    send POST /b?delete body=<Delete/> -> bad_request
    send POST /b 'Content-Type: multipart/form-data; boundary=x' body=--x-- -> bad_request
  )x");
}

TEST(S3, FencesABucketThatTheHostNames) {
  expect_transcript(R"x(
    listed /reports/{job}/{object...} protocol=s3 fence=report/{job}
    listed /{rest...} protocol=s3
    send PUT /daily/o 'Host: reports.store.test:8080' token=5 -> sends op_1 behind report/daily
    send PUT /daily/o 'Host: REPORTS.s3-eu-west-1.example.' token=4 -> stale_token
    send PUT /daily/o 'Host: reports.s3.example' -> token_required
    send POST /?delete 'Host: reports.s3.example' body=<Delete><Object><Key>daily/o</Key></Object></Delete> -> token_required
    send PUT /daily/o 'Host: other.s3.example' -> passes
    send PUT /daily/o 'Host: store.test' -> passes
  )x");
}

TEST(S3, FencesTheSourceOfARename) {
  expect_transcript(R"x(
    listed /reports/{job}/{object...} protocol=s3 fence=report/{job}
    send PUT /reports/new/o?renameObject 'x-amz-rename-source: /reports/old/o' token=5 -> sends op_1 behind report/new, report/old
    send PUT /reports/x/o?renameObject 'x-amz-rename-source: %6Fld/o' token=4 -> stale_token
  )x");
}

}  // namespace

}  // namespace picket::test
