// When a condition holds, and which route that gives a request.

#include <gtest/gtest.h>

#include "policy/base/wildcard.hpp"
#include "policy/routing/slips.hpp"
#include "tests/support/requests.hpp"
#include "tests/support/transcript.hpp"

namespace picket::test {
namespace {

struct Trial {
  std::string_view when;
  std::string_view body;
  std::string_view headers;
  std::string_view target = "/orders/7";
};

/// "holds", "fails", or the refusal.
std::string truth_of(const Trial& trial) {
  const Routes routes = orders_route({.when = condition_of(trial.when)});
  const Reading reading = reading_of({"POST", trial.target, trial.headers, trial.body}, routes);
  if (const auto* const refusal = std::get_if<Refusal>(&reading.next)) {
    return code_of(*refusal);
  }
  return reading.request.place.route == &routes.defaults ? "fails" : "holds";
}

TEST(Wildcards, MatchTheWholeTextAndNeverUseAPieceTwice) {
  EXPECT_TRUE(matches_wildcards("*", ""));
  EXPECT_TRUE(matches_wildcards("a*b**c", "a\nbbc"));
  EXPECT_TRUE(matches_wildcards("*aab*", "aaab"));
  EXPECT_FALSE(matches_wildcards("ab*ba", "aba"));
  EXPECT_FALSE(matches_wildcards("a*b*b", "ab"));
  EXPECT_FALSE(matches_wildcards("a?", "ab"));
  // One that backtracks would not come to an end.
  EXPECT_FALSE(matches_wildcards("*a*a*a*a*a*a*a*a*b*", std::string(1 * mib, 'a')));
}

TEST(Conditions, CompareValuesByTheirText) {
  expect_rows<Trial>(
      truth_of, {
                    {{R"({"json:/n":100})", R"({"n":1e2})"}, "holds"},
                    {{R"({"json:/n":100})", R"({"n":"100"})"}, "holds"},
                    {{R"({"json:/n":100})", R"({"n":1000})"}, "fails"},
                    {{R"({"json:/n":false})", R"({"n":false})"}, "holds"},
                    {{R"({"json:/n":"null"})", R"({"n":null})"}, "fails"},
                    {{R"({"json:/n":"*a*"})", R"({"n":["a"]})"}, "fails"},
                    {{R"({"json:/n":"*"})", R"({"n":[]})"}, "fails"},
                    {{R"({"json:/n":"*"})", R"({"n":{}})"}, "holds"},
                    {{R"({"query:a":"*"})", "", "", "/orders/7?a"}, "holds"},
                    {{R"({"query:a":""})"}, "fails"},
                    {{R"({"?query:a":""})"}, "holds"},
                    {{R"({"?json:/a/b":""})", R"({"a":7})"}, "holds"},
                    {{R"({"id":"7","path":"/orders/*"})"}, "holds"},
                    {{R"({"id":"8"})"}, "fails"},
                    {{R"({"cookie:a":"2"})", "", "Cookie: ba=1\nCookie: b=3; a=2"}, "holds"},
                    {{R"({"json:/*/a/*":"x"})", R"([7,{"a":["y"]},{"a":{"k":"x"}}])"}, "holds"},
                    {{R"({"json:/*/a/*":"x"})", R"([{"a":"x"}])"}, "fails"},
                    {{R"({"field:p#/*/op":"x"})", "p=[{%22op%22:%22x%22}]", form_body}, "holds"},
                });
}

TEST(Conditions, NeverGuessAtWhatCannotBeRead) {
  const std::string large(Body::max_visible + 1, 'x');
  const std::string_view op = R"({"json:/op":"drop"})";
  expect_rows<Trial>(
      truth_of,
      {
          {{op, "<xml/>", json_body}, "fails"},
          {{op, "[INFO] text"}, "fails"},
          {{op, R"(/**/{"op":"drop"})", json_body}, "bad_request"},
          {{op, "// code\nint main() {}", "Content-Type: text/x-c"}, "fails"},
          {{op, R"({"op":"drop",})"}, "bad_request"},
          {{op, "\xef\xbb\xbf{\"op\":\"drop\",\"n\":NaN}"}, "bad_request"},
          {{op, R"([{"a":1,"a":2}])"}, "bad_request"},
          {{op, "{}", "Content-Encoding: other"}, "bad_request"},
          {{op, large, "Content-Type: image/png"}, "body_too_large"},
          {{R"({"form:op":"drop"})", large, "Content-Type: image/png"}, "fails"},
          {{R"({"field:op":"list"})", "op=drop", form_body, "/orders/7?op=list"}, "bad_request"},
          {{R"({"field:op":"list"})", "op=drop", "", "/orders/7?op=list"}, "bad_request"},
          {{R"({"field:op":"list"})", R"({"op":"list","x":"&op=drop&"})", form_body},
           "bad_request"},
          {{R"({"field:op":"list"})", "op=list&%6fp=drop", form_body}, "bad_request"},
          {{R"({"field:op":"drop"})", "op=drop", "Content-Type: a/b\nContent-Type: c/d"},
           "bad_request"},
          {{R"({"form:op":"drop"})", "op=drop", "Content-Type: multipart/form-data, a/b"},
           "bad_request"},
          {{R"({"form:op":"drop"})", "op=drop", "Content-Type: a/b charset=utf-8"}, "bad_request"},
          {{R"({"header:Op":"list"})", "", "Op: list\nConnection: op"}, "bad_request"},
          {{R"({"header:Op":"drop"})", "", "Op: list\nConnection: op"}, "bad_request"},
      });
}

TEST(Conditions, NeedNotReadWhatCannotChangeTheResult) {
  const std::string large(Body::max_visible + 1, 'x');
  expect_rows<Trial>(truth_of, {
                                   {{R"({"body":"*","query:a":"1"})", large}, "fails"},
                                   {{R"([{"body":"*"},{"id":"7"}])", large}, "holds"},
                               });
}

TEST(Conditions, AskForTheBodyOnlyIfItDecides) {
  const Routes routes = orders_route({.when = condition_of(R"({"query:a":"1","json:/op":"x"})")});
  const auto next_for = [&](std::string_view target, std::string_view headers = "") {
    return read_request(head_of({"POST", target, headers}), std::nullopt, routes, {}).next;
  };
  EXPECT_TRUE(std::holds_alternative<Pass>(next_for("/orders/7?a=2")));
  EXPECT_EQ(std::get<NeedsBody>(next_for("/orders/7?a=1")).limit, Body::max_visible);
  EXPECT_TRUE(std::holds_alternative<NeedsBody>(next_for("/orders/7?a=1&a=2")));
}

TEST(Conditions, ThatCannotBeToldAreForwardedOnlyIfEachRouteObserves) {
  Routes routes = orders_route({.when = condition_of(R"({"query:a":"1"})"), .mode = Mode::observe});
  const Sample sample{.target = "/orders/7?a=1&a=2"};
  EXPECT_FALSE(reading_of(sample, routes).request.is_observed);
  routes.defaults.mode = Mode::observe;
  EXPECT_TRUE(reading_of(sample, routes).request.is_observed);
  routes.defaults.access = Access::required;
  EXPECT_FALSE(reading_of(sample, routes).request.is_observed);
}

TEST(Conditions, LeaveNoWayRoundALaterRoute) {
  expect_transcript(R"x(
    listed /api methods=POST read=true when={"query:op":"list"}
    listed /search/{rest...} read=true
    listed /api methods=DELETE fence=all when={"query:all":"1"}
    listed /api fence=f token=required
    listed /files/{name} fence=file token=required
    send POST /api?op=list key=k -> passes
    send POST /api?op=list token=1 -> fence_required
    send POST /api?op=add -> token_required
    send POST /api;v=1?op=add -> bad_request
    send POST /api?op=list&_method=PUT -> bad_request
    send POST /api?op=list type=form body=_method=PUT -> bad_request
    send POST /api?op=add&_method=PUT token=1 -> sends op_1 behind f
    send POST /api?all=1&_method=DELETE token=1 -> bad_request
    send POST /search/x -> passes
    send POST /search/..;/api -> bad_request
    send POST /search/x 'X-Original-URL: /api' -> bad_request
    send COPY /search/x 'Destination: /files/a' -> token_required
  )x");
}

TEST(Conditions, MakeAHeaderThatChoosesTheRoutePartOfTheRequest) {
  expect_transcript(R"x(
    listed /api when={"header:Op":["add","drop"],"header:Signature":"v1*"}
    send POST /api key=k 'Op: add' 'Signature: v1-a' -> sends op_1
    answer op_1 201 -> completed
    send POST /api key=k 'op: add' 'Signature: v1-b' -> replays 201
    send POST /api key=k 'Op: drop' 'Signature: v1-a' -> key_reused
    send POST /api key=k 'Op: other' 'Signature: v1-a' -> key_reused
  )x");
}

TEST(Conditions, HideALaterRouteOnlyIfTheyHoldWhereverItsOwnDoes) {
  using Pair = std::pair<std::string_view, std::string_view>;
  const auto verdict = [](const Pair& whens) {
    Routes routes;
    for (const std::string_view when : {whens.first, whens.second}) {
      routes.listed.push_back(
          {.path = pattern_of("/a/{id}"),
           .when = when.empty() ? std::nullopt : std::optional(condition_of(when))});
    }
    return find_slips(routes).empty() ? "reached" : "hidden";
  };
  expect_rows<Pair>(verdict,
                    {
                        {{"", R"({"query:a":"1"})"}, "hidden"},
                        {{R"({"query:a":"1"})", ""}, "reached"},
                        {{"{}", ""}, "hidden"},
                        {{R"({"query:a":"1"})", R"({"query:a":"2"})"}, "reached"},
                        {{R"({"query:a":"1"})", R"({"query:a":"1","query:b":"2"})"}, "hidden"},
                        {{R"({"query:a":"1","query:b":"2"})", R"({"query:a":"1"})"}, "reached"},
                        {{R"({"id":["get*","list"]})", R"({"id":["getAll*","list"]})"}, "hidden"},
                        {{R"({"id":"getAll*"})", R"({"id":"get*"})"}, "reached"},
                        {{R"({"header:A":"1"})", R"({"header:a":"1"})"}, "hidden"},
                        {{R"({"query:a":"1"})", R"([{"query:a":"1"},{"query:b":"1"}])"}, "reached"},
                    });
}

TEST(OutcomeRules, ComeBeforeAllOthersAndTheFirstThatHoldsDecides) {
  expect_transcript(R"x(
    listed /api not_applied_on=409,4
    outcome completed {"status":409,"json:/code":"exists"}
    outcome unknown {"status":2,"json:/error":"fatal"}
    outcome not_applied {"status":2,"json:/ok":false}
    send POST /api key=a -> sends op_1
    answer op_1 200 body={"ok":false} -> not_applied
    send POST /api key=a -> sends op_1
    answer op_1 400 'Content-Encoding: other' body=x -> not_applied
    send POST /api key=a -> sends op_1
    answer op_1 409 body={"code":"exists"} -> completed
    send POST /api key=b -> sends op_2
    answer op_2 200 body={"ok":false,"error":"fatal"} -> unknown
    send POST /api key=c -> sends op_3
    answer op_3 200 body={"ok":true,"ok":false} -> unknown
    send POST /api key=d -> sends op_4
    answer op_4 204 'Content-Encoding: gzip' -> completed
  )x");
}

TEST(OutcomeRules, SeeTheResultOfAStream) {
  expect_transcript(R"x(
    listed /mcp protocol=mcp
    outcome not_applied {"json:/result/isError":true}
    call 1 key=k -> sends op_1
    answer op_1 200 stream=true result={"isError":true} -> not_applied
    call 2 key=k -> sends op_1
    answer op_1 200 stream=true result={"isError":false} -> completed
  )x");
}

}  // namespace
}  // namespace picket::test
