// What is decided about a request before the ledger is asked: its caller, its fences and its key.
#include <fmt/format.h>

#include "policy/access.hpp"
#include "policy/base/spelling.hpp"
#include "policy/protocols/protocol.hpp"
#include "policy/routing/ambiguity.hpp"
#include "tests/support/requests.hpp"
#include "tests/support/tables.hpp"

namespace picket::test {
namespace {

auto intents_on(const Route& route) {
  return [routes = orders_route(route)](const Sample& sample) {
    return words_for(reading_of(sample, routes));
  };
}

Route fenced(TokenRule rule = TokenRule::optional) {
  return {.token = rule, .fence = template_of("order/{id}")};
}

std::vector<Secret> two_secrets() {
  return {{.caller = {.name = "crawler", .role = Role::worker}, .digest = sha256("one")},
          {.caller = {.name = "admin"}, .digest = sha256("two")}};
}

std::string name_of(const Checked<const Caller*>& caller) {
  if (!caller) {
    return code_of(caller);
  }
  return (*caller)->name.empty() ? "anyone" : (*caller)->name;
}

TEST(Writes, AreAllMethodsButExactlySpelledReads) {
  for (const std::string_view method : {"GET", "HEAD", "OPTIONS", "TRACE", "PROPFIND"}) {
    EXPECT_FALSE(is_write(method)) << method;
  }
  for (const std::string_view method : {"POST", "PUT", "PATCH", "DELETE", "LOCK", "NEW", "get"}) {
    EXPECT_TRUE(is_write(method)) << method;
  }
}

TEST(Intents, OnADefaultRouteComeFromHeaders) {
  expect_rows<Sample>(intents_on({}), {
                                          {{}, "passes"},
                                          {{.headers = "Idempotency-Key: \"k\""}, "write key=k"},
                                          {{.headers = "Fencing-Name: f"}, "write fence=f"},
                                          {{.headers = "fencing-name: f\nFENCING-TOKEN: 34"},
                                           "write fence=f token=34"},
                                          {{.headers = "Fencing-Token: 34"}, "fence_required"},
                                      });
}

TEST(Intents, WithEmptyRepeatedOrMalformedHeadersAreRefused) {
  expect_rows<Sample>(
      intents_on({}),
      {
          {{.headers = "Fencing-Name: f\nFencing-Token:"}, "bad_token"},
          {{.headers = "Fencing-Name: f\nFencing-Token: 0"}, "bad_token"},
          {{.headers = "Fencing-Name: f\nFencing-Token: 1\nFencing-Token: 1"}, "bad_token"},
          {{.headers = "Fencing-Name:\nFencing-Token: 1"}, "bad_request"},
          {{.headers = "Fencing-Name: f\nFencing-Name: f"}, "bad_request"},
          {{.headers = "Idempotency-Key:"}, "bad_key"},
          {{.headers = "Idempotency-Key: k\nIdempotency-Key: k"}, "bad_key"},
      });
}

TEST(Intents, TakeTheFenceFromTheRouteAndLetNoHeaderChangeIt) {
  expect_rows<Sample>(
      intents_on(fenced()),
      {
          {{}, "write fence=order/7"},
          {{.headers = "Fencing-Token: 34"}, "write fence=order/7 token=34"},
          {{.headers = "Fencing-Name: order/7"}, "write fence=order/7"},
          {{.headers = "Fencing-Name: order/8\nFencing-Token: 34"}, "fence_mismatch"},
          {{.target = "/orders/%0A"}, "bad_request"},
          {{.target = "/orders/%FF"}, "bad_request"},
          {{.target = "/orders//../7"}, "bad_request"},
      });
  EXPECT_EQ(intents_on({.fence = template_of("{query:id}")})({}), "bad_request");
}

TEST(Intents, OfReadsHaveNoKeyAndAFenceOnlyWithAToken) {
  Route strict = fenced(TokenRule::required);
  strict.key = KeyRule::required;
  expect_rows<Sample>(
      intents_on(strict),
      {
          {{.method = "GET"}, "passes"},
          {{.method = "GET", .headers = "Idempotency-Key:\nFencing-Name: other"}, "passes"},
          {{.method = "GET", .headers = "Fencing-Token: 34"}, "read fence=order/7 token=34"},
          {{.method = "GET", .headers = "Fencing-Token: x"}, "bad_token"},
      });
}

TEST(Intents, FollowTheRoutesTokenAndKeyRules) {
  const Sample with_token{.headers = "Fencing-Token: 34"};
  EXPECT_EQ(intents_on(fenced(TokenRule::required))({}), "token_required");
  EXPECT_EQ(intents_on(fenced(TokenRule::claim))({}), "token_required");
  EXPECT_EQ(intents_on(fenced(TokenRule::claim))(with_token), "write claim=order/7 token=34");
  EXPECT_EQ(intents_on(fenced(TokenRule::off))({.headers = "Fencing-Token: x"}), "passes");
  EXPECT_EQ(intents_on({.key = KeyRule::required})({}), "key_required");
  EXPECT_EQ(intents_on({.key = KeyRule::off})({.headers = "Idempotency-Key:"}), "passes");
}

TEST(Intents, HaveABuiltKeyOnlyIfAllItsPartsAreThereBeyondDoubt) {
  expect_rows<Sample>(
      intents_on({.key_from = template_of("{fence}/{json:/step}")}),
      {
          {{.headers = "Fencing-Name: f", .body = R"({"step":"é"})"}, "write fence=f key=f/é"},
          {{.headers = "Fencing-Name: f", .body = "{}"}, "write fence=f"},
          {{.headers = "Idempotency-Key: k", .body = R"({"step":1})"}, "write key=k"},
          {{.headers = "Fencing-Name: f", .body = R"({"step":""})"}, "bad_key"},
      });
}

TEST(Intents, ShareAKeyOnlyWithinOneScope) {
  const Routes routes = orders_route({.scope = template_of("{header:Tenant}")});
  const auto hash = [&](std::string_view headers) {
    return must(intent_of(reading_of({.headers = headers}, routes))).key_hash;
  };
  const Digest first = hash("Tenant: a\nIdempotency-Key: bc");
  EXPECT_EQ(first, hash("Tenant: a\nIdempotency-Key: \"bc\""));
  EXPECT_NE(first, hash("Tenant: b\nIdempotency-Key: bc"));
  EXPECT_NE(first, hash("Tenant: ab\nIdempotency-Key: c"));
  EXPECT_EQ(words_for(reading_of({.headers = "Idempotency-Key: bc"}, routes)), "bad_request");
}

TEST(Ambiguity, AboutHeadersMethodsOrTheBasePathIsRefused) {
  Route route{.methods = {"PUT", "DELETE"}, .scope = template_of("{header:Tenant}")};
  route.upstream.base_path = "/v1";
  const Routes routes = orders_route(route);
  const auto verdict = [&](const Sample& sample) {
    return code_of(intent_of(reading_of(sample, routes)));
  };
  expect_rows<Sample>(verdict,
                      {
                          {{"PUT", "/orders/7", "Connection: close, X-Other"}, "ok"},
                          {{"PUT", "/orders/7", "Connection: close, fencing-token"}, "bad_request"},
                          {{"PUT", "/orders/7", "Connection: Idempotency-Key"}, "bad_request"},
                          {{"PUT", "/orders/7", "Connection: Authorization"}, "bad_request"},
                          {{"PUT", "/orders/7", "Connection: Tenant"}, "bad_request"},
                          {{"GET", "/other", "X-HTTP-Method-Override: DELETE"}, "bad_request"},
                          {{"GET", "/other?%5Fmethod=DELETE"}, "bad_request"},
                          {{"POST", "/other", "X-HTTP-Method: DELETE"}, "ok"},
                          {{"POST", "/orders/7", "X-Method-Override: delete"}, "bad_request"},
                          {{"PUT", "/../orders/7"}, "bad_request"},
                      });
}

TEST(Clients, NeedASecretOnlyWhereTheRouteSaysSoButMayNotSendAWrongOne) {
  const std::vector<Secret> secrets = two_secrets();
  const auto callers = [&](Access access) {
    return [&secrets, access](std::string_view headers) {
      return name_of(identify_client(headers_of(headers), access, secrets));
    };
  };
  expect_rows(callers(Access::required), {
                                             {"Picket-Access: one", "crawler"},
                                             {"Picket-Access: two", "admin"},
                                             {"Picket-Access: ONE", "unauthorized"},
                                             {"Picket-Access:", "unauthorized"},
                                             {"Authorization: Bearer one", "unauthorized"},
                                         });
  expect_rows(callers(Access::open), {{"", "anyone"}, {"Picket-Access: on", "unauthorized"}});
}

TEST(ApiCallers, NeedABearerSecretOnceThereIsAny) {
  const std::vector<Secret> secrets = two_secrets();
  const auto caller = [&](std::string_view headers) {
    return name_of(identify_api_caller(headers_of(headers), secrets, {}));
  };
  expect_rows(caller, {
                          {"Authorization: Bearer one\nHost: picket.test", "crawler"},
                          {"Authorization: bearer  two", "admin"},
                          {"Authorization: Bearer", "unauthorized"},
                          {"Authorization: Basic one", "unauthorized"},
                          {"Host: localhost", "unauthorized"},
                      });
}

TEST(ApiCallers, WithoutSecretsAreOperatorsOnlyAsTheNodesUserOrRoot) {
  const auto role = [](std::optional<std::uint32_t> peer) {
    return spell((*identify_api_caller({}, {}, {.node = 7, .peer = peer}))->role);
  };
  expect_rows<std::optional<std::uint32_t>>(
      role, {{7U, "operator"}, {0U, "operator"}, {8U, "worker"}, {std::nullopt, "worker"}});
  EXPECT_FALSE((*identify_api_caller({}, {}, {.node = 0}))->is_operator());
  EXPECT_NE(operators_only({}).detail().find("[[secret]]"), std::string::npos);
}

TEST(ApiCallers, WithoutSecretsAreAnyoneButAnotherSitesPage) {
  const auto caller = [](std::string_view headers) {
    return name_of(identify_api_caller(headers_of(headers), {}, {.node = 7, .peer = 7}));
  };
  expect_rows(caller, {
                          {"Host: 127.0.0.1:8081", "anyone"},
                          {"Host: [::1]:8081", "anyone"},
                          {"Host: LOCALHOST:8081\nOrigin: http://localhost:8081", "anyone"},
                          {"Host: other.test", "forbidden"},
                          {"Host: 127.0.0.1.other.test", "forbidden"},
                          {"Host: localhost.other.test", "forbidden"},
                          {"Host: localhost:8081\nOrigin: http://localhost:3000", "forbidden"},
                          {"Host: localhost:8081\nOrigin: null", "forbidden"},
                      });
}

}  // namespace
}  // namespace picket::test
