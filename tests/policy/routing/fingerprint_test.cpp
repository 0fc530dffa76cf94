// When two requests are the same request, from the same caller.
#include "policy/routing/fingerprint.hpp"

#include <fmt/format.h>

#include "policy/message/body_hasher.hpp"
#include "policy/routing/credential.hpp"
#include "tests/support/requests.hpp"
#include "tests/support/tables.hpp"

namespace picket::test {
namespace {

Digest body_digest(const Sample& sample, std::size_t piece_size = std::string_view::npos) {
  const auto hasher = make_body_hasher(headers_of(sample.headers));
  for (std::string_view rest = sample.body; !rest.empty();) {
    const std::string_view piece = rest.substr(0, piece_size);
    hasher->append(piece);
    rest.remove_prefix(piece.size());
  }
  return hasher->finish();
}

Digest fingerprint_of(const Sample& sample, const Route& route = {}) {
  return keyed_intent_of(sample, orders_route(route)).identity.fingerprint;
}

auto compared_with(const Sample& first, const Route& route = {}) {
  return [route, original = fingerprint_of(first, route)](const Sample& retry) {
    return fingerprint_of(retry, route) == original ? "same" : "other";
  };
}

/// Compares bodies that have the same headers.
auto compared_with_body(std::string_view headers, std::string_view first, const Route& route = {}) {
  return [headers, compare = compared_with({.headers = headers, .body = first}, route)](
             std::string_view body) { return compare({.headers = headers, .body = body}); };
}

std::string multipart(std::string_view boundary, std::string_view one, std::string_view two) {
  return fmt::format("--{0}\r\n\r\n{1}\r\n--{0}\r\n\r\n{2}\r\n--{0}--\r\n", boundary, one, two);
}

TEST(Fingerprints, CoverTheMethodTheDecodedPathAndTheQuerySortedByName) {
  expect_rows<Sample>(compared_with({"POST", "/a/b?x=1&y=2&x=3"}),
                      {
                          {{"POST", "/%61/b?y=%32&x=1&x=3&"}, "same"},
                          {{"POST", "http://host.test/a/b?x=1&y=2&x=3"}, "same"},
                          {{"PUT", "/a/b?x=1&y=2&x=3"}, "other"},
                          {{"POST", "/a/B?x=1&y=2&x=3"}, "other"},
                          {{"POST", "/a/b/?x=1&y=2&x=3"}, "other"},
                          {{"POST", "/a/b?x=3&y=2&x=1"}, "other"},
                          {{"POST", "/a/b?x=1%26y=2&x=3"}, "other"},
                          {{"POST", "/a/b%3Fx=1&y=2&x=3"}, "other"},
                          {{"POST", "/a/b?x=1&y=2"}, "other"},
                      });
  EXPECT_NE(fingerprint_of({.target = "/?a"}), fingerprint_of({.target = "/?a="}));
}

TEST(Fingerprints, LeaveOutAllHeadersButThoseThatChangeTheMeaning) {
  expect_rows<Sample>(
      compared_with({}, {.fingerprint_headers = {"If-Match"}}),
      {
          {{.headers = "Fencing-Name: f\nFencing-Token: 35\nUser-Agent: b\nAuthorization: c"},
           "same"},
          {{.headers = "Destination: /b"}, "other"},
          {{.headers = "X-HTTP-Method-Override: DELETE"}, "other"},
          {{.headers = "Content-Type: text/plain"}, "other"},
          {{.headers = "if-match:"}, "other"},
      });
  EXPECT_EQ(fingerprint_of({.headers = "Content-Type: text/plain"}),
            fingerprint_of({.headers = "Content-Type: Text/Plain ; charset=utf-8"}));
}

TEST(Fingerprints, CompareJsonByValue) {
  for (const std::string_view type : {json_body, std::string_view("Content-Type: a/b+json")}) {
    expect_rows(compared_with_body(type, R"({"id":9007199254740993,"to":["é",1]})"),
                {
                    {R"( {"to": ["\u00e9", 1.0], "id": 9.007199254740993e15} )", "same"},
                    {R"({"id":9007199254740992,"to":["é",1]})", "other"},
                    {R"({"id":"9007199254740993","to":["é",1]})", "other"},
                    {R"({"id":9007199254740993,"to":[1,"é"]})", "other"},
                    {R"({"id":9007199254740993,"to":["é",1],"x":null})", "other"},
                });
  }
}

TEST(Fingerprints, LeaveOutIgnoredFieldsAndNoOthers) {
  const Route route{.ignore_fields = {must(JsonPointer::parse("/at"))}};
  expect_rows(compared_with_body(json_body, R"({"at":1,"in":{"at":1}})", route),
              {
                  {R"({"at":2,"in":{"at":1}})", "same"},
                  {R"({"in":{"at":1}})", "same"},
                  {R"({"at":1,"in":{"at":2}})", "other"},
              });
}

TEST(Fingerprints, CompareDoubtfulJsonAndOtherTypesByBytes) {
  expect_rows(
      compared_with_body(json_body, R"({"a":1,"a":2})"),
      {{R"({"a":1,"a":2})", "same"}, {R"({"a":1, "a":2})", "other"}, {R"({"a":2})", "other"}});
  expect_rows(compared_with_body("Content-Type: text/plain", "[1]"),
              {{"[1]", "same"}, {"[ 1]", "other"}});
}

TEST(Fingerprints, CompareBodiesTooLargeToLookIntoByBytes) {
  const std::string padding(Body::max_visible, ' ');
  for (const std::string_view type : {json_body, form_body}) {
    expect_rows(compared_with_body(type, padding + "1"),
                {{padding + "1", "same"}, {padding + "2", "other"}});
  }
}

TEST(Fingerprints, CompareFormsLikeQueries) {
  expect_rows(compared_with_body(form_body, "a=x+y&b=1&b=2"), {
                                                                  {"b=1&a=x%20y&b=2", "same"},
                                                                  {"a=x%2By&b=1&b=2", "other"},
                                                                  {"a=x+y&b=2&b=1", "other"},
                                                              });
}

TEST(Fingerprints, CompareMultipartBodiesWithoutTheirBoundary) {
  const std::string_view first = "Content-Type: multipart/form-data; boundary=one";
  const std::string_view retry = R"(Content-Type: multipart/form-data; a=b; Boundary="second")";
  expect_rows<Sample>(compared_with({.headers = first, .body = multipart("one", "one", "b")}),
                      {
                          {{.headers = retry, .body = multipart("second", "one", "b")}, "same"},
                          {{.headers = retry, .body = multipart("second", "second", "b")}, "other"},
                          {{.headers = retry, .body = multipart("second", "on", "eb")}, "other"},
                          {{.headers = retry, .body = multipart("one", "one", "b")}, "other"},
                      });
}

TEST(Fingerprints, DoNotDependOnHowABodyArrives) {
  const std::string body = multipart("edge", "\r\n--edg", "\r\n\r\n-");
  const Sample sample{.headers = "Content-Type: multipart/mixed; boundary=edge", .body = body};
  for (std::size_t piece_size = 1; piece_size < body.size(); ++piece_size) {
    EXPECT_EQ(body_digest(sample, piece_size), body_digest(sample)) << piece_size;
  }
}

TEST(Credentials, AreTheExplicitHeadersOrElseTheCookie) {
  using Pair = std::pair<std::string_view, std::string_view>;
  const auto compare = [](const Pair& pair) {
    return credential_of(headers_of(pair.first), Version::latest) ==
                   credential_of(headers_of(pair.second), Version::latest)
               ? "same"
               : "other";
  };
  expect_rows<Pair>(
      compare, {
                   {{"Authorization: a\nApi-Key: b", "api-key: b\nauthorization: a"}, "same"},
                   {{"Authorization: a\nCookie: 1", "Authorization: a\nCookie: 2"}, "same"},
                   {{"Authorization: a", "Authorization: b"}, "other"},
                   {{"Authorization: a", ""}, "other"},
                   {{"Authorization: a\nX-Api-Key: 1", "Authorization: a\nX-Api-Key: 2"}, "other"},
                   {{"X-Api-Key: a", "Api-Key: a"}, "other"},
                   {{"Cookie: 1", "Cookie: 2"}, "other"},
                   {{"Authorization:\nCookie: 1", "Authorization:\nCookie: 2"}, "other"},
               });
}

TEST(Credentials, AreStoredDifferentlyUnderEachKey) {
  EXPECT_NE(conceal("secret", sha256("one")), conceal("secret", sha256("two")));
  EXPECT_NE(conceal("secret", sha256("one")), conceal("other", sha256("one")));
}

}  // namespace
}  // namespace picket::test
