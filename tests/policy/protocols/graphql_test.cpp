// Which GraphQL requests are reads, what rules see of them, and what their answers mean.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <string>

#include "policy/routing/answer.hpp"
#include "tests/support/requests.hpp"
#include "tests/support/transcript.hpp"

namespace picket::test {
namespace {

Routes graphql_routes() {
  Routes routes{.defaults = route_for("graphql")};
  routes.defaults.fence = template_of("f");
  routes.defaults.token = TokenRule::required;
  return routes;
}

TEST(GraphQl, TheSelectedOperationDecidesHoweverItIsCarried) {
  expect_transcript(R"x(
    listed /g protocol=graphql fence=f token=required
    send POST /g type=json body={"query":"{mutation}","operationName":null,"variables":null} -> passes
    send POST /g type=json body={"query":"subscription{a}"} -> passes
    send POST /g type=json body={"query":"\u006dutation{a}"} -> token_required
    send POST /g type=json body='{"query":"mutation M{a} query Q{b}","operationName":"Q"}' -> passes
    send POST /g type=json body='{"query":"query Q{b} mutation M{a}","operationName":"M"}' -> token_required
    send POST /g?operationName=Q type=json body='{"query":"mutation M{a} query Q{b}"}' -> passes
    send POST /g?operationName=Q type=application/graphql body='mutation M{a} query Q{b}' -> passes
    send POST /g type=application/graphql body=mutation{a} -> token_required
    send POST /g type=form body=query=%7Ba%7D -> passes
    send POST /g type=form body=query=mutation%7Ba%7D -> token_required
    send POST /g type=form body={"query":"{a}"} -> passes
    send POST /g?query={a} -> passes
    send POST /g type=json body=[{"query":"{a}"},{"query":"{b}"}] -> passes
    send POST /g type=json body=[{"query":"mutation{a}"},{"query":"{b}"}] -> token_required
    send POST /g type=multipart/form-data;boundary=b body='--b|Content-Disposition: form-data; name=operations||{"query":"{a}"}|--b--' -> passes
    send POST /g type=multipart/form-data;boundary=b body='--b|Content-Disposition: form-data; name=operations||{"query":"mutation{a}"}|--b--' -> token_required
    send PUT /g type=json body={"query":"{a}"} -> token_required
  )x");
}

TEST(GraphQl, WhatAServerMightReadOtherwiseIsAWrite) {
  expect_transcript(R"x(
    listed /g protocol=graphql fence=f token=required
    send POST /g -> token_required
    send POST /g type=json body=[] -> token_required
    send POST /g type=json body=[{"query":"{a}"},{}] -> token_required
    send POST /g type=json body={"query":"{a}" -> token_required
    send POST /g type=json body={"query":"{a"} -> token_required
    send POST /g type=json body={"query":"{a}","operationName":"Other"} -> token_required
    send POST /g type=json body={"query":"{a}","operationName":1} -> token_required
    send POST /g type=json body='{"query":"query A{a} mutation A{a}","operationName":"A"}' -> token_required
    send POST /g type=json body={"query":"{a}","Query":"mutation{a}"} -> token_required
    send POST /g type=json body={"query":"{a}","_json":[{"query":"mutation{a}"}]} -> token_required
    send POST /g?query=mutation{a} type=json body={"query":"{a}"} -> token_required
    send POST /g?query={a} type=json body={"query":"mutation{a}"} -> token_required
    send POST /g?query=mutation{a} type=json body=[{"query":"{a}"}] -> token_required
    send POST /g?operationName=M type=json body='{"query":"mutation M{a} query Q{b}","operationName":"Q"}' -> token_required
    send POST /g?operation_name=M type=json body='{"query":"mutation M{a} query Q{b}","operationName":"Q"}' -> token_required
    send POST /g?query={a} type=application/msgpack body=other -> token_required
    send POST /g?query={a} type=form body={query:"mutation{a}"} -> token_required
    send POST /g type=form body={"query":"{a}","x":"&query=mutation{a}&"} -> token_required
    send POST /g type=form body=query={a}&query[0]=mutation{a} -> token_required
    send POST /g type=application/json;charset=utf-7 body={"query":"{a}"} -> token_required
  )x");
}

TEST(GraphQl, AStoredDocumentIsAWriteUnlessItsHashIsThatOfAQueryBesideIt) {
  const Routes routes = graphql_routes();
  const auto words_with = [&](const std::string& members) {
    return words_for(reading_of({.headers = json_body, .body = '{' + members + '}'}, routes));
  };
  const auto stored = [](std::string_view document) {
    return R"("extensions":{"persistedQuery":{"sha256Hash":")" + sha256(document).hex() + "\"}}";
  };
  EXPECT_EQ(words_with(stored("{a}")), "token_required");
  EXPECT_EQ(words_with(R"("query":"{a}",)" + stored("{a}")), "passes");
  EXPECT_EQ(words_with(R"("query":"{a}",)" + stored("mutation{a}")), "token_required");
  EXPECT_EQ(words_with(R"("query":"{a}","documentId":"pay")"), "token_required");
  EXPECT_EQ(words_with(R"("query":"{a}","extensions":{"operationId":"pay"})"), "token_required");
  EXPECT_EQ(words_with(R"("query":"{a}","id":null,"extensions":{"client":"x"})"), "passes");
}

TEST(GraphQl, RefusesWhatIsRepeatedOrCannotBeLookedInto) {
  expect_transcript(R"x(
    listed /g protocol=graphql
    send POST /g type=json body={"query":"{a}","query":"mutation{a}"} -> bad_request
    send POST /g type=form body=query={a}&query=mutation{a} -> bad_request
    send GET /g?query={a}&query={b} -> bad_request
    send POST /g 'Content-Type: application/graphql' type=json body={a} -> bad_request
    send POST /g 'Content-Encoding: other' type=json body={"query":"{a}"} -> bad_request
    send POST /g type=multipart/form-data;boundary=b body=--b -> bad_request
  )x");
  const Routes routes = graphql_routes();
  const std::string large(Body::max_visible + 1, ' ');
  EXPECT_EQ(words_for(reading_of({.headers = json_body, .body = large}, routes)), "body_too_large");
  EXPECT_EQ(words_for(reading_of({.headers = "Content-Type: multipart/form-data", .body = large},
                                 routes)),
            "token_required");
  std::string batch = R"([{"query":"{a}"})";
  for (int count = 1; count < 1000; ++count) {
    batch += R"(,{"query":"{a}"})";
  }
  EXPECT_EQ(words_for(reading_of({.headers = json_body, .body = batch + "]"}, routes)), "passes");
  EXPECT_EQ(words_for(reading_of({.headers = json_body, .body = batch + ",{}]"}, routes)),
            "bad_request");
}

TEST(GraphQl, AGetIsAReadAndCarriesNoMutation) {
  expect_transcript(R"x(
    listed /g protocol=graphql fence=f token=required
    send GET /g -> passes
    send GET /g?query={mutation} -> passes
    send GET /g?query={a -> passes
    send GET /g?documentId=orders -> passes
    send GET /g?query=mutation+M{a}query+Q{b}&operationName=Q -> passes
    send GET /g?query=mutation+M{a}query+Q{b}&operationName=M -> bad_request
    send GET /g?query=mutation+M{a}query+Q{b} -> bad_request
    send GET /g?query=mutation{a}; -> bad_request
    send HEAD /g?query=mutation{a} -> bad_request
    send GET /g type=json body={"query":"mutation{a}"} -> bad_request
  )x");
}

TEST(GraphQl, AReadRouteTakesAStoredDocumentButNoMutation) {
  expect_transcript(R"x(
    listed /g protocol=graphql fence=f token=required read=true
    send POST /g type=json body={"documentId":"orders"} -> passes
    send POST /g type=json body={"query":"mutation{a}"} -> bad_request
  )x");
}

TEST(GraphQl, ArgumentsCostNoMoreThanAFewTimesTheRequest) {
  Routes routes = graphql_routes();
  routes.defaults.fence = template_of("{graphql:/id}");
  const auto words_with = [&](std::size_t uses) {
    const std::string body =
        fmt::format(R"({{"query":"mutation($v:J){{a(id:1 x:[{}])}}","variables":{{"v":"{}"}}}})",
                    fmt::join(std::vector<std::string>(uses, "$v"), ""), std::string(10'000, 'x'));
    return words_for(reading_of({.headers = json_body, .body = body}, routes));
  };
  EXPECT_EQ(words_with(4), "token_required");
  EXPECT_EQ(words_with(20), "bad_request");
}

TEST(GraphQl, AQuerysTokenIsCheckedButItIsNeverReplayed) {
  expect_transcript(R"x(
    listed /g protocol=graphql fence=f
    send POST /g token=5 key=k type=json body={"query":"mutation{a}"} -> sends op_1 behind f
    answer op_1 200 body={"data":{"a":1}} -> completed
    send POST /g token=5 key=k type=json body={"query":"{a}"} -> reads behind f
    send POST /g token=4 type=json body={"query":"{a}"} -> stale_token
    refused '{"errors":[{"message":"stale_token: ' -> 412
    send POST /g token=5 key=k type=json body={"query":"mutation{b}"} -> key_reused
    refused '"extensions":{"code":"key_reused","operation":"op_1"' -> 422
  )x");
}

TEST(GraphQl, ARefusalHasTheMediaTypeThatItsClientKnows) {
  const Routes routes = graphql_routes();
  const auto type_for = [&](std::string_view headers) {
    const Reading reading = reading_of({.headers = headers}, routes);
    return graphql_protocol()
        .refusal(reading.request, std::get<Refusal>(reading.next))
        .head.headers.media_type();
  };
  EXPECT_EQ(type_for("Accept: */*"), "application/json");
  EXPECT_EQ(type_for("Accept: application/graphql-response+json, application/json;q=0.9"),
            "application/graphql-response+json");
}

TEST(GraphQl, TemplatesTakeTheRootFieldsAndTheFirstOnesArguments) {
  expect_transcript(R"x(
    listed /g protocol=graphql fence={graphql:field}/{graphql:/in/id}
    send POST /g token=1 type=json body='{"query":"mutation{x:pay(in:{id:7}) ship(in:{id:8})}"}' -> sends op_1 behind pay,ship/7
    send POST /g token=1 type=json body={"query":"mutation($v:In){pay(in:$v)}","variables":{"v":{"id":"7"}}} -> sends op_2 behind pay/7
    send POST /g token=1 type=json body=[{"query":"mutation($v:ID=8){pay(in:{id:$v})}"}] -> sends op_3 behind pay/8
    send POST /g?variables={"v":9} token=1 type=application/graphql body=mutation($v:ID=8){pay(in:{id:$v})} -> sends op_4 behind pay/9
    send POST /g?variables={"v":9} token=1 type=json body={"query":"mutation($v:ID=8){pay(in:{id:$v})}"} -> bad_request
    send POST /g token=1 type=json body={"query":"mutation($v:ID=8){pay(in:{id:$v})}","variables":[9]} -> bad_request
    send POST /g token=1 type=json body={"query":"mutation{pay}"} -> bad_request
    send POST /g token=1 type=json body={"documentId":"pay"} -> bad_request
    send POST /g token=1 type=json body=[{"query":"{a(in:{id:1})}"},{"query":"mutation{pay(in:{id:2})}"}] -> bad_request
    refused 'the request is a batch' -> 400
  )x");
}

TEST(GraphQl, OnlyAnAnswerWithErrorsAndNoDataProvesThatNothingRan) {
  struct Row {
    unsigned status;
    std::string body;
    State state;
    std::string_view headers;
  };
  const Routes routes = graphql_routes();
  const Request request = reading_of({}, routes).request;
  for (const Row& row : std::initializer_list<Row>{
           {200, R"({"errors":[{}]})", State::not_applied},
           {200, R"({"errors":[{}],"data":null})", State::completed},
           {200, R"({"errors":[]})", State::completed},
           {200, R"({"errors":null})", State::completed},
           {200, "<html>", State::completed},
           {200, R"([{"errors":[{}]},{"errors":[{}]}])", State::not_applied},
           {200, R"([{"errors":[{}]},{"data":{"a":1}}])", State::completed},
           {200, "[]", State::completed},
           {400, R"([{"errors":[{}]},{"data":{"a":1}}])", State::completed},
           {403, R"({"errors":[{}],"data":{"a":1,"b":null}})", State::completed},
           {400, R"({"errors":[{}],"data":null})", State::not_applied},
           {500, R"({"errors":[{}]})", State::completed},
           {502, R"({"errors":[{}]})", State::unknown},
           {200, R"({"errors":[{}],"errors":[]})", State::unknown},
           {200, R"({"errors":[{}]})", State::unknown, "Content-Encoding: other"},
           {200, std::string(Body::max_visible, ' ') + "{}", State::unknown},
       }) {
    Answer answer(request, {.status = row.status, .headers = headers_of(row.headers)});
    answer.append(row.body);
    EXPECT_EQ(judge(request, answer).state, row.state) << row.status << row.body.substr(0, 80);
  }
}

}  // namespace
}  // namespace picket::test
