#include "policy/routing/forwarding.hpp"

#include "tests/support/requests.hpp"

namespace picket::test {
namespace {

TEST(Forwarding, AsksForTrailersOnlyIfTheClientDoes) {
  const Routes routes;
  const auto asked = [&](std::string_view headers) {
    const Reading reading = reading_of({.headers = headers}, routes);
    const Headers sent = upstream_head(reading.request, reading.intent, {}).headers;
    EXPECT_EQ(sent.has("TE"), sent.lists("Connection", "TE"));
    EXPECT_FALSE(sent.has("Trailer"));
    return std::string(sent.get("TE").value_or("no"));
  };
  expect_rows(asked,
              {{"TE: gzip, Trailers", "trailers"}, {"TE: gzip", "no"}, {"Trailer: A", "no"}});
}

TEST(Forwarding, GivesAResendItsWritesFirstKeyInEachHeaderThatHasOne) {
  Routes routes;
  routes.defaults.key_from = *Template::parse("{header:Request-Id}");
  routes.defaults.step = *Template::parse("s");
  for (const std::string_view headers : {"Request-Id: second", "Idempotency-Key: second", ""}) {
    for (const bool is_spare : {false, true}) {
      Reading reading = reading_of({.headers = headers}, routes);
      reading.intent.key = Key{"first"};
      reading.intent.has_spare_key = is_spare;
      const Headers sent = upstream_head(reading.request, reading.intent, {}).headers;
      EXPECT_EQ(sent.get("Request-Id").value_or("none"), is_spare ? "none" : "first") << headers;
      EXPECT_EQ(sent.only("Idempotency-Key"), "first") << headers;
    }
  }
}

TEST(Forwarding, AdvisesAgainstRetryingOnlyAWriteThatMayHaveBeenSent) {
  const Routes mcp{.defaults = route_for("mcp")};
  const auto advice_under = [](const Routes& its_routes) {
    return [&its_routes](const Sample& sample) {
      const Reading reading = reading_of(sample, its_routes);
      const Refusal refusal =
          after_sending({Code::upstream_timeout, "silence"}, reading.request, reading.intent);
      EXPECT_EQ(refusal.should_retry, refusal.detail().ends_with("Retry later."));
      return refusal.should_retry ? "retry" : "check";
    };
  };
  const Routes plain;
  const Routes observed{.defaults = {.mode = Mode::observe, .key = KeyRule::required}};
  expect_rows<Sample>(advice_under(plain), {{{"GET"}, "retry"}, {{"PUT"}, "check"}});
  expect_rows<Sample>(advice_under(observed), {{{.headers = "Fencing-Token: x"}, "check"}});
  expect_rows<Sample>(
      advice_under(mcp),
      {{{.headers = json_body, .body = R"({"jsonrpc":"2.0","id":1,"method":"tools/list"})"},
        "retry"},
       {{.headers = json_body,
         .body = R"({"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a"}})"},
        "check"}});
}

}  // namespace

}  // namespace picket::test
