// No other spelling of a fenced write just passes.

#include <gtest/gtest.h>

#include "policy/routing/overrides.hpp"
#include "policy/routing/read.hpp"
#include "tests/support/requests.hpp"
#include "tests/support/transcript.hpp"

namespace picket::test {
namespace {

TEST(Spellings, WithAnEncodedSlashAreTriedBothWays) {
  expect_transcript(R"x(
    listed /projects/{id}/issues fence=project/{id}
    listed /{anything...} token=off
    send POST /projects/team%2Fapp/issues token=5 -> sends op_1 behind project/team/app
    send POST /projects/x/../team%2f%61pp//issues/ token=4 -> stale_token
    send POST /projects/50%25%2F1/issues token=5 -> sends op_2 behind project/50%/1
    send POST /projects%2F7/issues token=5 -> sends op_3 behind project/7
  )x");
}

TEST(Spellings, WithParametersOrBackslashesLeadToNoOtherRouteOrName) {
  expect_transcript(R"x(
    listed /orders/{id}/{rest...} fence=order/{id}
    listed /pay token=required fence=pay
    listed /mails/{id} key_from=mail/{id}
    send PUT /orders/7;jsessionid=A token=5 -> bad_request
    send GET /orders;v=1/7 token=5 -> bad_request
    send POST /pay; -> bad_request
    send POST /other/..;/pay -> bad_request
    send POST /orders\7 -> bad_request
    send POST /mails/7;jsessionid=A -> bad_request
    send GET /pay;jsessionid=A -> passes
    send POST /other;jsessionid=A -> passes
    send PUT /orders/7/items;jsessionid=A token=5 -> sends op_1 behind order/7
    send PUT /orders/7%3Ba token=5 -> sends op_2 behind order/7;a
  )x");
}

TEST(Spellings, OfAMethodInABodyLeadToNoOtherRoute) {
  expect_transcript(R"x(
    listed /orders/{id} methods=PUT,DELETE fence=order/{id}
    send POST /orders/1 type=form body=a=1&%5Fmethod=delete -> bad_request
    send POST /orders/1 type=form body=_method=post&.method=PUT -> bad_request
    send POST /orders/1 type=json body={"_method":"PUT"} -> bad_request
    send POST /orders/1 'Content-Type: multipart/form-data; boundary=x' body='--x|content-disposition: form-data; filename="name=a"; name=_method||PUT|--x--' -> bad_request
    send POST /orders/1 'Content-Type: multipart/form-data; boundary=x' body='--x|Content-Disposition: form-data; name="a"||b--x|--x--' -> bad_request
    send POST /orders/1 'Content-Type: multipart/form-data; boundary=x' body='--x|Content-Disposition: form-data; name="a"||_method|--x--|' -> passes
    send POST /orders/1 body=_method=PUT -> bad_request
    send POST /orders/1 type=form body=_METHOD=PUT -> bad_request
    send POST /orders/1?.method=PUT -> bad_request
    send POST /orders/1 type=json body={"_method":"POST","_method":"PUT"} -> bad_request
    send POST /orders/1 type=json body={"a":1,"a":2} -> passes
    send POST /orders/1 type=form body=_method=PATCH -> passes
    send POST /other type=form body=_method=PUT -> passes
  )x");
}

TEST(Spellings, OfAMethodCannotHideBehindRepeats) {
  std::string form;
  for (int count = 0; count < 1000; ++count) {
    form += "_method=POST&";
  }
  expect_transcript(
      "listed /orders/{id} methods=PUT fence=order/{id}\n"
      "send POST /orders/1 type=form body=" +
      form + "_method=PUT -> bad_request");
}

TEST(Spellings, OfAMethodAreNotSoughtInALargeFormIfNoStricterRouteIsNear) {
  Routes routes{
      .listed = {{.path = pattern_of("/uploads"), .methods = {"POST"}, .key = KeyRule::required}}};
  const auto is_refused = [&] {
    RequestHead head{"POST", "/uploads"};
    head.headers.add("Content-Type", "multipart/form-data; boundary=x");
    head.headers.add(key_header, "k");
    const Body body{Body::max_visible + 1, "", Digest{}};
    return std::holds_alternative<Refusal>(read_request(head, body, routes, {}).next);
  };
  routes.defaults.key = KeyRule::required;
  EXPECT_FALSE(is_refused());
  routes.defaults.token = TokenRule::required;
  EXPECT_TRUE(is_refused());
}

TEST(Spellings, OfMethodsThatAllRoutesServeAlikeAreRoutedOnce) {
  const Routes routes{.listed = {{.methods = {"PUT", "DELETE"}}, {.methods = {"PATCH"}}}};
  const std::vector<std::string> methods{"a", "put", "b", "DELETE", "PATCH", "patch"};
  EXPECT_EQ(routed_apart(methods, routes), (std::vector<std::string>{"a", "put", "PATCH"}));
}

TEST(Spellings, OfAPathInAHeaderLeadToNoGuardedRoute) {
  expect_transcript(R"x(
    listed /pay token=required fence=pay
    send POST /other 'X-Original-URL: /pay?a' -> bad_request
    send POST /other 'X-Rewrite-URL: /shop/other' -> passes
    send POST /pay 'X-Original-URL: /pay' token=1 -> sends op_1 behind pay
  )x");
}

TEST(Spellings, ReachNoEnforcedRouteFromAnObservedOne) {
  Routes routes{.listed = {route_for("s3")}};
  routes.listed[0].path = pattern_of("/b/{name...}");
  routes.listed[0].token = TokenRule::required;
  routes.defaults.mode = Mode::observe;
  const auto is_observed = [&](const std::string& target, const char* name, const char* value) {
    RequestHead head{"POST", target};
    head.headers.add(name, value);
    return read_request(head, Body{}, routes, {}).request.is_observed;
  };
  EXPECT_TRUE(is_observed("/other", "X-Original-URL", "/c/page"));
  EXPECT_FALSE(is_observed("/other", "X-Original-URL", "/b/page"));
  routes.listed.push_back(route_for("s3"));
  routes.listed[1].path = pattern_of("/{bucket}");
  routes.listed[1].mode = Mode::observe;
  EXPECT_TRUE(is_observed("/c", "Content-Type", "multipart/form-data; boundary=x"));
  EXPECT_FALSE(is_observed("/b", "Content-Type", "multipart/form-data; boundary=x"));
}

TEST(Spellings, OfAReadIncludeThoseWithABody) {
  expect_transcript(R"x(
    listed defaults fence=f token=required
    send QUERY /a key=k body=x -> passes
    send REPORT /a -> passes
    send SEARCH /a token=1 -> reads behind f
  )x");
}

}  // namespace

}  // namespace picket::test
