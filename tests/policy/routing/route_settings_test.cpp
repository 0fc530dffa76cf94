// Fields and optional parts in templates, encoded slashes, and what is kept or resent for how long.

#include <gtest/gtest.h>

#include "policy/state/probing.hpp"
#include "tests/support/requests.hpp"
#include "tests/support/transcript.hpp"

namespace picket::test {
namespace {

struct Keying {
  std::string_view key_from;
  std::string_view body;
  std::string_view headers = json_body;
  std::string_view target = "/orders/7";
};

std::string key_of(const Keying& keying) {
  const Routes routes = orders_route({.key_from = template_of(keying.key_from)});
  return words_for(reading_of({"POST", keying.target, keying.headers, keying.body}, routes));
}

TEST(AField, ComesFromTheBodyOrTheQueryWhichMustAgree) {
  const std::string large(Body::max_visible + 1, 'x');
  expect_rows<Keying>(
      key_of, {
                  {{"{field:a}", R"({"a":true})"}, "write key=true"},
                  {{"{field:a}", R"({"a":7.0})", json_body, "/orders/7?a=7"}, "write key=7"},
                  {{"{field:a}", R"({"a":8})", json_body, "/orders/7?a=7"}, "bad_request"},
                  {{"{field:a}", R"({"a":null})", json_body, "/orders/7?a=7"}, "bad_request"},
                  {{"{field:a}", R"({"b":{"a":1}})"}, "passes"},
                  {{"{field:a}", R"({"a":"x"})", form_body}, "write key=x"},
                  {{"{field:a b}", "=1&&a+b=x+y", form_body}, "write key=x y"},
                  {{"{field:a}", "a=", form_body}, "bad_key"},
                  {{"{field:a}", large, "Content-Type: image/png", "/orders/7?a=7"}, "write key=7"},
                  {{"{field:a}", large, json_body, "/orders/7?a=7"}, "body_too_large"},
                  {{"{field:a#/id}", R"({"a":"{\"id\":5}"})"}, "write key=5"},
                  {{"{field:a#/id}", R"({"a":{"id":5}})"}, "write key=5"},
                  {{"{field:a#/0}", "", "", "/orders/7?a=[5]"}, "write key=5"},
                  {{"{field:a#/id}", R"({"a":"text"})"}, "passes"},
                  {{"{field:a#/id}", R"({"a":"{\"id\":5,\"id\":6}"})"}, "bad_key"},
              });
}

TEST(AnOptionalPart, MayBeMissingOrEmptyButNotInDoubt) {
  expect_rows<Keying>(key_of, {
                                  {{"k/{?json:/a}", "{}"}, "write key=k/"},
                                  {{"k/{?json:/a}", R"({"a":""})"}, "write key=k/"},
                                  {{"k/{?json:/a}", R"({"a":false})"}, "write key=k/false"},
                                  {{"k/{?json:/a}", "{"}, "bad_key"},
                                  {{"k/{?header:A}", "", "A: 1\nA: 2"}, "bad_key"},
                              });
  EXPECT_FALSE(Template::parse("{?id}"));
  EXPECT_FALSE(Template::parse("{field:#/a}"));
  EXPECT_FALSE(Template::parse("{field:a#b}"));
}

TEST(AnEncodedSlash, ThatIsDataTellsPathsAndRequestsApart) {
  expect_transcript(R"x(
    listed /p/{id}/{rest...} encoded_slash=data fence={id}
    listed defaults encoded_slash=data fence={path}
    send POST /p/a%2Fb/c key=k -> sends op_1 behind a/b
    send POST /p/a/b/c key=k -> key_reused
    send POST /p%2Fa/b -> sends op_2 behind /p%2Fa/b
  )x");
}

TEST(AnEncodedSlash, InsideACaptureStaysEncodedInAProbe) {
  for (const EncodedSlash rule : {EncodedSlash::either, EncodedSlash::data}) {
    const Routes routes = orders_route(
        {.encoded_slash = rule, .probe = ProbeRule{.get = template_of("/find/{id}?at={path}")}});
    EXPECT_EQ(reading_of({.target = "/orders/a%2fb&c"}, routes).intent.probe.value().target,
              "/find/a%2Fb%26c?at=/orders/a%2Fb%26c");
  }
}

TEST(ResendWithin, CountsFromTheFirstAttempt) {
  expect_transcript(R"x(
    listed /a on_unknown=resend resend_within=1h
    send POST /a key=k -> sends op_1
    answer op_1 502 -> unknown
    after 59m
    send POST /a key=k -> sends op_1
    answer op_1 502 -> unknown
    after 1m
    send POST /a key=k -> outcome_unknown
  )x");
}

TEST(KeepRequest, KeepsTheStartUntilTheOutcomeIsKnown) {
  expect_transcript(R"x(
    listed /a keep_request=8 on_unknown=resend
    outcome pending {"status":202}
    send POST /a?q=1 key=a body=0123456789 -> sends op_1
    kept op_1 -> ?q=1 01234...
    answer op_1 502 -> unknown
    send POST /a?q=1 key=a body=0123456789 -> sends op_1
    answer op_1 429 -> unknown
    kept op_1 -> ?q=1 01234...
    resolve op_1 not_applied
    kept op_1 -> nothing
    send POST /a key=b body=b -> sends op_2
    answer op_2 400 -> not_applied
    kept op_2 -> nothing
    send POST /a key=b body=b -> sends op_2
    answer op_2 201 -> completed
    kept op_2 -> nothing
    send POST /a key=c body=c -> sends op_3
    answer op_3 202 -> pending
    kept op_3 -> ? c
    after 2m
    sweep
    kept op_3 -> nothing
  )x");
}

TEST(AProbesReply, IsThePartThatItsPointerNamesOrElseNothingIsProved) {
  const auto reply_to = [](std::string_view body) -> std::string {
    const Route route{
        .probe = ProbeRule{.reply_part = must(JsonPointer::parse("/0")), .reply_status = 201}};
    ProbeResult result;
    weigh(route, {}, make_response(200, "text/json", std::string(body)), result);
    return result.evidence.proof == Proof::applied
               ? std::to_string(result.reply->head.status) + ' ' + result.reply->body
               : "no proof";
  };
  expect_rows(reply_to,
              {{R"([{"id": 12345678901234567890123}, 2])", R"(201 {"id":12345678901234567890123})"},
               {"[]", "no proof"},
               {"<html>", "no proof"}});
}

}  // namespace
}  // namespace picket::test
