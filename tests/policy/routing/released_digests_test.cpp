// The digests that release 0.1.0 has stored in its ledgers, as that release computed them.
// Never change a value here: if one differs, the keys in those ledgers no longer match their
// retries.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "policy/protocols/protocol.hpp"
#include "policy/routing/credential.hpp"
#include "policy/state/claims.hpp"
#include "tests/support/requests.hpp"
#include "tests/support/tables.hpp"

namespace picket::test {
namespace {

struct Stored {
  Digest key_hash;
  Digest fingerprint;
  Digest credential;
};

/// What the request is looked for by, and compared by, among the operations of that release.
Stored stored_for(const Sample& sample, const Route& route) {
  const Routes routes{.defaults = route};
  const Intent intent = route.key_from ? must(intent_of(reading_of(sample, routes)))
                                       : keyed_intent_of(sample, routes);
  const Identity identity = intent.first_identity.value_or(intent.identity);
  return {intent.first_key_hash.value_or(intent.key_hash), identity.fingerprint,
          identity.credential};
}

auto digest(Digest Stored::* which, const Route& route = {}) {
  return
      [=](const Sample& sample) { return (stored_for(sample, route).*which).hex().substr(0, 24); };
}

TEST(ReleasedDigests, OfARequestsHead) {
  expect_rows<Sample>(
      digest(&Stored::fingerprint, {.fingerprint_headers = {"If-Match"}}),
      {
          {{"POST", "/"}, "6d4889df217a56aa9d632f49"},
          {{"PUT", "/caf%C3%A9//a/./b/?z=1&a=%20+&a&z="}, "d142974aeeb4766c4ceaa7ac"},
          {{"POST", "/a;v=1?_method=PUT", "X-HTTP-Method-Override: PATCH"},
           "c9c600f349e31ed50494e221"},
          {{"POST", "/a", "If-Match: \"1\"\nIf-Match: \"2\"\nDestination: /b"},
           "7244f6b4683cdef1251dce79"},
          {{"MOVE", "/a", "Destination: http://host.test/b%20c"}, "c27de99fdfafd09c0e9d6cb2"},
          {{"POST", "/a", "Stripe-Account: acct_1\nUpload-Offset: 7\nHost: a.test"},
           "013580ea97ce8128482a2bba"},
      });
}

TEST(ReleasedDigests, OfJson) {
  const auto of_body = digest(
      &Stored::fingerprint,
      {.ignore_fields = {must(JsonPointer::parse("/at")), must(JsonPointer::parse("/list/0"))}});
  expect_rows(
      [&](std::string_view body) { return of_body({.headers = json_body, .body = body}); },
      {
          {R"({"b":[true,false,null,{}],"a":"x","at":1,"list":[1,2]})", "07e9d96608c829623c0c328c"},
          {R"(["\t\n\r\b\f\u0000\u001f\u007f\u0080\u009f\u00a0\"\\\/\u2028é\ud83d\ude00"])",
           "bed5cc88a97bd11a418f8ad6"},
          {R"({"é":1,"z":2,"\t":3,"\ud83d\ude00":4,"\uffff":5})", "98fdb04dd3bac38ba9901482"},
          {"[123456789012345678901234567890,0.1000000000000000000001,-0.0,1e2,1E-50,1e5000]",
           "b1a643d17258629d38f09f81"},
          {"\xef\xbb\xbf{}", "f781b2a6f4452e3254e10a11"},
          {R"({"a":1,"a":2})", "a9e98a4274ca7c0ba440d1e7"},
          {R"({"cut":"\ud83d"})", "82f6be7eb61eb4c3e0ee8681"},
          {"[1,]", "3cec78f5c3514a8ec9042be1"},
      });
}

TEST(ReleasedDigests, OfOtherBodies) {
  expect_rows<Sample>(
      digest(&Stored::fingerprint, {.ignore_fields = {must(JsonPointer::parse("/at"))}}),
      {
          {{.headers = form_body, .body = "b=2&at=1&a=x+y%21&b=1&c&_method=POST"},
           "ab5bd3c649d9d7cf3bbec70a"},
          {{.headers = "Content-Type: multipart/form-data; boundary=\"xy\"",
            .body = "--xy\r\nContent-Disposition: form-data; name=\"at\"\r\n\r\n1\r\n--xy--\r\n"},
           "0dba3e13647ae1d2e8b04a1d"},
          {{.headers = "Content-Type: Text/Plain; charset=utf-8", .body = "one\r\ntwo"},
           "839c4b4033009ac61d7e5c8b"},
          {{.headers = "Content-Type: application/json\nContent-Encoding: deflate",
            .body = "\x78\x9c\xab\xae\x05\x01"},
           "bfea99d7a0235c3444c08dfa"},
      });
}

TEST(ReleasedDigests, OfS3Requests) {
  expect_rows<Sample>(
      digest(&Stored::fingerprint, route_for("s3")),
      {
          {{"PUT", "/b/a//c?X-Amz-Signature=1&partNumber=2", "x-amz-acl: private", "data"},
           "5671cddacf94d1d0da08398c"},
          {{"PUT", "/b/a", "x-amz-copy-source: /b/c\nx-amz-copy-source-range: bytes=0-1"},
           "c27e4fed060c7326c2f92781"},
          {{"PUT", "/b/a", "Content-Encoding: aws-chunked\nContent-Type: application/json",
            "2;chunk-signature=ab\r\n{}\r\n0\r\n\r\n"},
           "b7ff06b7534f9dd6465f30c8"},
          {{"PUT", "/b/a", json_body, "{ }"}, "95ee4eecdbd14f8b7756f408"},
          {{"POST", "/b?delete", "", "<Delete><Object><Key>a</Key></Object></Delete>"},
           "16b49c10b7c13bf6e236592f"},
      });
}

TEST(ReleasedDigests, OfMcpToolCalls) {
  Route route = route_for("mcp");
  route.ignore_fields = {must(JsonPointer::parse("/params/arguments/at"))};
  expect_rows(
      [&](std::string_view params) {
        const std::string body =
            fmt::format(R"({{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{}}})", params);
        return digest(&Stored::fingerprint, route)({"POST", "/mcp", json_body, body});
      },
      {
          {R"({"name":"send"})", "9df462630dfe19189d87bac3"},
          {R"({"name":"send","arguments":{"to":"a\tb","n":1.50,"at":3},"_meta":{"x":1}})",
           "ef8992e83008471b2a990b10"},
          {R"({"name":"send","requestState":"s","inputResponses":{"q":{}}})",
           "9df462630dfe19189d87bac3"},
      });
}

TEST(ReleasedDigests, OfKeysAndScopes) {
  const auto key_hash = [](const Route& route, const Sample& sample) {
    return digest(&Stored::key_hash, route)(sample);
  };
  const Route from_body{.key_from = template_of("mail/{json:/ref}")};
  EXPECT_EQ(key_hash({}, {}), "192d203783d0c6051b3842f3");
  EXPECT_EQ(key_hash({.mode = Mode::observe}, {}), "205a49fdb1714d6fde2dd420");
  EXPECT_EQ(key_hash({.scope = template_of("{header:Tenant}")}, {.headers = "Tenant: é"}),
            "0b7e61b7325aac9eb080a9e3");
  EXPECT_EQ(key_hash(from_body, {.body = R"({"ref":"é\t"})"}), "ac3a4b22c1b68dffd96f9d51");
  EXPECT_EQ(key_hash(from_body, {.body = R"({"ref":1.50e1})"}), "375a71aa19baf8714c086803");

  Route s3 = route_for("s3");
  s3.key_from = template_of("{header:Own-Key}");
  EXPECT_EQ(key_hash(s3, {"PUT", "/b/a", "amz-sdk-invocation-id: 1-2"}),
            "5f37fea34dce9ae1316d6939");
}

TEST(ReleasedDigests, OfCredentials) {
  const auto of_headers = [](const Route& route) {
    return [=](std::string_view headers) {
      return digest(&Stored::credential, route)({.headers = headers});
    };
  };
  expect_rows(
      of_headers({}),
      {
          {"Private-Token: t", "000000000000000000000000"},
          {"Authorization: Bearer a\nCookie: c=1", "8914d242570ad2a0fcda03eb"},
          {"Api-Key: b\nX-Api-Key: a\nX-Auth-Token: t", "4442e9cc59ab650577aefafb"},
          {"Cookie: c=1\nCookie: d=2", "5d7bc51b42ef64d7de70f688"},
          {R"(Authorization: OAuth oauth_token="t", oauth_nonce="a")", "44ab0c03ef75e22c655e04d0"},
      });
  expect_rows(of_headers(route_for("s3")),
              {
                  {"Authorization: AWS4-HMAC-SHA256 Credential=AKID/2030/x, Signature=1",
                   "6bb44f6e34ff21e81901cb98"},
                  {"Authorization: AWS AKID:2", "6bb44f6e34ff21e81901cb98"},
              });
}

TEST(ReleasedDigests, OfTheNamesOfOtherRows) {
  const Caller caller{.name = "crawlers"};
  const Digest digest = receipt_key({.caller = caller, .owner = "ann", .key = Key{"k"}});
  EXPECT_EQ(digest.hex().substr(0, 24), "551bf8af0fb8af2719e6a680");
  EXPECT_EQ(std::to_string(digest.brief()), "3066384374180894611");
  EXPECT_EQ(lane_of({.url_hash = digest}).text.substr(1, 12), "lane/551bf8a");
}

}  // namespace
}  // namespace picket::test
