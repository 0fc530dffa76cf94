// Who is asking, and credentials that a route lends.

#include "policy/routing/lending.hpp"

#include <gtest/gtest.h>

#include "policy/routing/explanation.hpp"
#include "policy/routing/forwarding.hpp"
#include "policy/state/admission.hpp"
#include "tests/support/requests.hpp"
#include "tests/support/transcript.hpp"

namespace picket::test {
namespace {

Route lending_route() {
  return {.set_headers = headers_of("Authorization: Bearer the-lent-key"),
          .probe = ProbeRule{.get = template_of("/find/{id}"),
                             .headers = headers_of("authorization: other")}};
}

TEST(ACredentialTemplate, SaysWhoIsAskingUnlessAPartIsMissing) {
  expect_transcript(R"x(
    listed /a credential={cookie:user}
    send POST /a key=k 'Cookie: user=ann; csrf=1' -> sends op_1
    answer op_1 201 -> completed
    send POST /a key=k 'Cookie: csrf=2; user=ann' -> replays 201
    send POST /a key=k 'Cookie: user=bob; csrf=1' -> key_other_credential
    send POST /a key=k 'Cookie: user=bob; user=ann' -> bad_request
    send POST /a key=l 'Cookie: user=' 'Authorization: a' -> sends op_2
    send POST /a key=l 'Cookie: user=' 'Authorization: b' -> key_other_credential
  )x");
}

TEST(ACredentialTemplate, WhoseOptionalPartsAreAllMissingNamesNobody) {
  expect_transcript(R"x(
    listed /a credential=user/{?cookie:user}
    send POST /a key=k 'Authorization: a' -> sends op_1
    send POST /a key=k 'Authorization: b' -> key_other_credential
  )x");
}

TEST(Lending, LeavesWhatItReplacesOutOfARequestsIdentity) {
  expect_transcript(R"x(
    listed /a set_headers='Authorization: Bearer x'
    listed /b set_headers='Stripe-Account: one'
    send POST /a key=k 'Authorization: dummy' 'Cookie: lb=1' -> sends op_1
    answer op_1 201 -> completed
    send POST /a key=k 'Cookie: lb=2' -> replays 201
    send POST /b key=l 'Authorization: ann' 'Stripe-Account: x' -> sends op_2
    answer op_2 201 -> completed
    send POST /b key=l 'Authorization: ann' -> replays 201
    send POST /b key=l 'Authorization: bob' -> key_other_credential
  )x");
}

TEST(Lending, IsOnlyForWhatTheRouteTakesEvenIfItOnlyObserves) {
  expect_transcript(R"x(
    listed /one/{id} set_headers='A: b' mode=observe
    listed /data/{id} set_headers='A: b' encoded_slash=data
    listed /all/{rest...} set_headers='A: b'
    listed /post methods=POST set_headers='A: b'
    send GET /one/7 -> passes
    send trace /one/7 -> forbidden
    send POST /one/7 'X-HTTP-Method-Override: TRACE' -> forbidden
    send GET /x/../one/7 -> bad_request
    send GET /one/%2e/7 -> bad_request
    send GET /all/..%5Cadmin -> bad_request
    send GET /all/%2e%2e%3B/admin -> bad_request
    send GET //one/admin -> bad_request
    send GET /one%2F7 -> bad_request
    send GET /one/a%2Fb -> bad_request
    send GET /data/a%2Fb -> passes
    send GET /all/a%2Fb -> passes
    send GET /all/x 'X-Original-URL: /admin' -> bad_request
    send COPY /all/x 'Destination: /public/x' -> forbidden
    send COPY /all/x 'Destination: /all/y' -> passes
    send POST /post?_method=DELETE -> bad_request
    send POST /post type=form body=_method=DELETE -> bad_request
    send POST /post type=json body={"_method":"DELETE",} -> bad_request
  )x");
}

TEST(Lending, WithOpenAccessIsNotForWebPages) {
  expect_transcript(R"x(
    listed /a set_headers='A: b'
    send GET /a 'Host: 127.0.0.1:8080' 'Origin: http://127.0.0.1:8080' -> passes
    send GET /a 'Host: 127.0.0.1:8080' 'Origin: http://127.0.0.1:3000' -> forbidden
    send GET /a 'Host: 127.0.0.1:8080' 'Origin: null' -> forbidden
    send GET /a 'Host: 127.0.0.1:8080' 'Sec-Fetch-Site: cross-site' -> forbidden
    send GET /a 'Host: 127.0.0.1.rebound.test' -> forbidden
    send GET http://elsewhere.test/a -> forbidden
  )x");
}

TEST(Lending, ServesAClientThatHasPicketForItsProxy) {
  Route route = lending_route();
  route.upstream = {.is_tls = true, .host = "api.test", .port = 443, .authority = "api.test"};
  EXPECT_EQ(words_for(reading_of({"GET", "http://api.test/orders/7"}, orders_route(route))),
            "passes");
}

TEST(Lending, HasTheLastWordOnRequestsAndProbes) {
  const Routes routes = orders_route(lending_route());
  const auto [request, intent, next] =
      reading_of({.headers = "authorization: a\nAUTHORIZATION: b"}, routes);
  const std::vector<std::string_view> lent{"Bearer the-lent-key"};
  EXPECT_EQ(upstream_head(request, intent, {}).headers.values("Authorization"), lent);
  EXPECT_EQ(probe_head(request.route(), intent.probe.value()).headers.values("Authorization"),
            lent);
}

TEST(Lending, IsLeftOutOfWhatAProbeKeepsAndOfExplanations) {
  const Routes routes = orders_route(lending_route());
  ProbeResult result;
  weigh(routes.listed.front(), {}, make_response(401, "text/plain", "bad key: the-lent-key."),
        result);
  EXPECT_EQ(result.evidence.observation.excerpt, "bad key: ************.");

  std::string remarks;
  for (const Remark& remark : explain(head_of({}), "", std::nullopt, routes, {})) {
    add_word(remarks, remark.text);
  }
  EXPECT_NE(remarks.find("Authorization"), std::string::npos) << remarks;
  EXPECT_EQ(remarks.find("the-lent-key"), std::string::npos) << remarks;
}

TEST(Lending, GivesAProbeTheHeadersOfItsOwnRouteAmongThoseWithOnePath) {
  Routes routes;
  for (const std::string_view when : {R"({"header:Shop":"a"})", R"({"header:Shop":"b"})"}) {
    routes.listed.push_back(orders_route(lending_route()).listed.front());
    routes.listed.back().when = condition_of(when);
  }
  const auto [request, intent, next] = reading_of({.headers = "Shop: b"}, routes);
  const Operation operation =
      admit({request.route(), *request.caller, intent, "POST", "/orders/7"}, nullptr, {}, {})
          .changes.operations.at(0);
  EXPECT_EQ(route_of(operation, routes), &routes.listed.back());
  routes.listed.pop_back();
  EXPECT_EQ(route_of(operation, routes), nullptr);
}

}  // namespace
}  // namespace picket::test
