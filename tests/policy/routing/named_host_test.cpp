#include <gtest/gtest.h>

#include "policy/routing/forwarding.hpp"
#include "tests/support/requests.hpp"
#include "tests/support/tables.hpp"

namespace picket::test {
namespace {

TEST(AbsoluteTargets, NameNeitherTheApiNorAnotherRoutesUpstream) {
  Routes routes{.api_url = "http://127.0.0.1:8081"};
  routes.defaults.upstream = {.host = "shop.test", .port = 80};
  routes.listed.push_back({.id = RouteId{1},
                           .path = *PathPattern::parse("/mails"),
                           .upstream = {.is_tls = true, .host = "mail.test", .port = 443}});
  const auto verdict = [&](std::string_view target) {
    const auto intent = intent_of(reading_of({"POST", target}, routes));
    return intent ? std::string_view("passes") : info(intent.error().code).name;
  };
  expect_rows(verdict, {
                           {"http://localhost:8081/v1/tasks", "forbidden"},
                           {"https://Mail.test./orders", "forbidden"},
                           {"https://mail.test/mails", "passes"},
                           {"http://shop.test/orders", "passes"},
                           {"http://shop.test/mails", "forbidden"},
                           {"http://other.test/orders", "passes"},
                           {"/orders", "passes"},
                       });
}

TEST(AbsoluteTargets, ThatNameAnUpstreamGetItsBasePathOnce) {
  Routes routes = orders_route({.fence = template_of("order/{id}")});
  routes.defaults.upstream = routes.listed.front().upstream = {
      .host = "shop.test", .port = 80, .authority = "shop.test", .base_path = "/v1"};
  const auto onward = [&](std::string_view target) {
    const Reading reading = reading_of({"PUT", target}, routes);
    return upstream_head(reading.request, reading.intent, {}).target + ' ' + words_for(reading);
  };
  expect_rows(onward, {
                          {"http://shop.test/v1/orders/7", "/v1/orders/7 write fence=order/7"},
                          {"http://shop.test/orders/7", "/v1/orders/7 write fence=order/7"},
                          {"http://shop.test/v1?a", "/v1/?a passes"},
                          {"http://shop.test/v10", "/v1/v10 passes"},
                          {"http://shop.test/v1/../a", "/v1/../a bad_request"},
                          {"http://picket.test/v1/a", "/v1/v1/a passes"},
                          {"/v1/a", "/v1/v1/a passes"},
                      });
}

TEST(OriginUrls, HaveOneSpellingAndAtMostOneWholeLabelCaptured) {
  const auto text = [](std::string_view url) {
    const auto parsed = OriginUrl::parse(url);
    return parsed ? parsed->text() : "refused";
  };
  expect_rows(text,
              {
                  {"HTTPS://Api.Shop.test.:443/", "https://api.shop.test"},
                  {"http://[::1]:443", "http://[::1]:443"},
                  {"https://a.{Bucket}.store.test:8443", "https://a.{Bucket}.store.test:8443"},
                  {"shop.test", "refused"},
                  {"https://shop.test/v1", "refused"},
                  {"https://ann@shop.test", "refused"},
                  {"https://*.shop.test", "refused"},
                  {"https://shop.test:0", "refused"},
                  {"https://{host}", "refused"},
                  {"https://shop.{end}", "refused"},
                  {"https://{n}.0.0.1", "refused"},
                  {"https://x{a}.shop.test", "refused"},
                  {"https://{a}.{b}.test", "refused"},
                  {"https://{}.shop.test", "refused"},
              });
}

Routes node_with_origins(std::initializer_list<std::string_view> urls) {
  Routes routes{.proxy_url = "http://127.0.0.1:8080"};
  routes.defaults.upstream = {.host = "own.test", .port = 80};
  for (const std::string_view url : urls) {
    Route route{.origin = must(OriginUrl::parse(url)),
                .upstream = {.host = "behind.test", .port = 80},
                .host = HostRule::preserve};
    if (!known(route.origin).capture().empty()) {
      route.fence = template_of("{bucket}{path}");
    }
    routes.origins.push_back({.defaults = route});
  }
  return routes;
}

TEST(Origins, TakeTheTargetsThatNameThemAndLeaveNoOtherHostToTheUpstream) {
  const Routes routes =
      node_with_origins({"https://{bucket}.store.test", "https://api.store.test"});
  const auto verdict = [&](std::string_view target) {
    const Reading reading = reading_of({"PUT", target}, routes);
    return reading.request.origin + ' ' + words_for(reading);
  };
  expect_rows(verdict, {
                           {"https://A.store.test.:443/k", "https://a.store.test write fence=a/k"},
                           {"https://api.store.test/k", "https://api.store.test passes"},
                           {"https://a.b.store.test/k", " forbidden"},
                           {"https://store.test/k", " forbidden"},
                           {"http://api.store.test/k", " forbidden"},
                           {"http://api.store.test:443/k", " forbidden"},
                           {"https://api.store.test:99999/k", " forbidden"},
                           {"http://behind.test/k", " forbidden"},
                           {"http://own.test/k", " passes"},
                           {"http://localhost:8080/k", " passes"},
                       });
}

TEST(Origins, GiveEachHostAKeySpaceAndLeaveTheNodesOwnAsItIs) {
  const Routes routes = node_with_origins({"https://{bucket}.store.test", "http://a.store.test"});
  const auto hash = [&](std::string_view target) {
    return keyed_intent_of({"PUT", target}, routes).key_hash;
  };
  EXPECT_EQ(hash("/k"), keyed_intent_of({"PUT", "/k"}, Routes{}).key_hash);
  EXPECT_NE(hash("/k"), hash("https://a.store.test/k"));
  EXPECT_NE(hash("https://b.store.test/k"), hash("https://a.store.test/k"));
  EXPECT_EQ(hash("https://A.store.test.:443/k"), hash("https://a.store.test/k"));
  EXPECT_EQ(hash("http://a.store.test/k"), hash("https://a.store.test/k"));
}

}  // namespace

}  // namespace picket::test
