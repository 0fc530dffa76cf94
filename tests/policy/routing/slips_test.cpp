// Settings that protect less than they seem to.

#include "policy/routing/slips.hpp"

#include <gtest/gtest.h>

#include "tests/support/requests.hpp"

namespace picket::test {
namespace {

/// "error: SETTING" or "warning: SETTING", for each.
std::string slips_in(const Routes& routes) {
  std::string words;
  for (const Slip& slip : find_slips(routes)) {
    add_word(words, (slip.may_be_meant ? "warning: " : "error: ") + std::string(slip.setting));
  }
  return words;
}

TEST(Slips, InAMethodAreErrorsIfTheyAreNearAUsualOne) {
  expect_rows(
      [](std::string_view method) {
        return slips_in(orders_route({.methods = {std::string(method)}}));
      },
      {{"delete", ""},
       {"MKCOL", ""},
       {"DELTE", "error: methods"},
       {"PSOT", "error: methods"},
       {"UPSERT", "warning: methods"}});
}

TEST(Slips, InAPathAreRefused) {
  for (const std::string_view path :
       {"/orders/<id>", "/orders/[id]", "/mails ", "/mails\u00a0", "/a\tb", "/orders/%s",
        "/orders/\\d+", "/a|b", "/orders$", "/a/..."}) {
    EXPECT_FALSE(PathPattern::parse(path)) << path;
  }
  for (const std::string_view path :
       {"/$batch", "/People('a')", "/My Files/é", "/a%20", "/v1:run"}) {
    EXPECT_TRUE(PathPattern::parse(path)) << path;
  }
}

TEST(Slips, InATemplateAreFoundWhereTextWasMeantToBeAValue) {
  expect_rows(
      [](std::string_view text) { return slips_in(orders_route({.key_from = template_of(text)})); },
      {
          {"mail/{json:/ref}", ""},
          {"{{{id}}}", ""},
          {"urn:order:{id}", ""},
          {"mail/{{json:/ref}}", "error: key_from"},
          {"{fence}/{{ id }}", "error: key_from"},
          {"order/<id>", "error: key_from"},
          {"order/:id", "warning: key_from"},
          {"order/$id", "warning: key_from"},
          {"order", "warning: key_from"},
      });
}

TEST(Slips, ThatSwitchAProtectionOffAreWarnedOf) {
  const Template text = template_of("{id}");
  EXPECT_EQ(slips_in(orders_route({.token = TokenRule::off, .fence = text})), "warning: fence");
  EXPECT_EQ(slips_in(orders_route({.key = KeyRule::off, .key_from = text})), "warning: key_from");
  EXPECT_EQ(slips_in(orders_route({.not_applied_on = {{2}}})), "warning: not_applied_on");
  EXPECT_EQ(slips_in(orders_route({.methods = {"GET"}, .fence = text})), "warning: methods");
  EXPECT_EQ(slips_in(orders_route({.upstream = {.base_path = "/orders"}})), "warning: path");
}

TEST(Slips, InTheOrderOfRoutesAreWarnedOf) {
  const auto after = [](std::string_view earlier, std::vector<std::string> methods = {}) {
    return slips_in({.listed = {{.path = pattern_of(earlier), .methods = std::move(methods)},
                                {.path = pattern_of("/orders/{id}")}}});
  };
  EXPECT_EQ(after("/ORDERS/{rest...}"), "warning: path");
  EXPECT_EQ(after("/{a}/{b}"), "warning: path");
  EXPECT_EQ(after("/orders/7"), "");
  EXPECT_EQ(after("/orders"), "");
  EXPECT_EQ(after("/{rest...}", {"PUT"}), "");
}

}  // namespace

}  // namespace picket::test
