#include <gtest/gtest.h>

#include "tests/support/requests.hpp"
#include "tests/support/tables.hpp"

namespace picket::test {
namespace {

TEST(AbsoluteTargets, NameNeitherTheApiNorAnotherRoutesOwnUpstream) {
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
                           {"http://shop.test/mails", "passes"},
                           {"http://other.test/orders", "passes"},
                           {"/orders", "passes"},
                       });
}

}  // namespace

}  // namespace picket::test
