#include <gtest/gtest.h>

#include "policy/json/exact.hpp"
#include "tests/support/results.hpp"
#include "tests/support/tables.hpp"

namespace picket::test {
namespace {

TEST(JsonFlaws, AreNamed) {
  const auto flaw = [](std::string_view text) {
    const std::string message = error_of(ExactJson::parse(text));
    return message.substr(message.find(": ") + 2);
  };
  expect_rows(flaw, {
                        {R"({"a": NaN})", "NaN, which JSON does not have"},
                        {"[-Infinity]", "Infinity, which JSON does not have"},
                        {"[None]", "None, which JSON spells null"},
                        {R"({"a": 1, })", "a trailing comma"},
                        {"[1,\n]", "a trailing comma"},
                        {"[1] // one", "a comment"},
                        {"```json\n{}\n```", "a code fence"},
                        {"{'a': 1}", "a string in single quotes"},
                        {"{a: 1}", "a name without quotes"},
                        {"{}\n{}", "a second value, with no comma or colon before it"},
                        {"[\"a\nb\"]", "a line break or another control character inside a string"},
                        {R"(["C:\dir"])", "an escape that JSON does not have"},
                        {R"({"a": [1)", "it ends too soon"},
                        {"[\"caf\xe9\"]", "it is not UTF-8"},
                        {std::string_view("\xff\xfe[\0]\0", 6), "it is UTF-16, not UTF-8"},
                        {R"(["\ud83d", NaN])", "NaN, which JSON does not have"},
                    });
}

TEST(JsonFlaws, DoNotIncludeHalfOfASurrogatePair) {
  const auto canonical = [](std::string_view text) {
    const auto json = ExactJson::parse(text);
    return json ? json->canonical() : "invalid";
  };
  expect_rows(canonical,
              {
                  {R"("cut \uD83D")", R"("cut \ud83d")"},
                  {R"({"\ude00":"\ud83d\ud83d\ude00\n"})", R"({"\ude00":"\ud83d😀\n"})"},
                  {R"(["\\ud83d","\ude00\ud83d\u0041"])", R"(["\\ud83d","\ude00\ud83dA"])"},
                  {"[\"\\ud83d\",\"\xed\xa0\xbd\"]", "invalid"},
                  {"[\"\\ud83d\",\"\xff\"]", "invalid"},
                  {R"("\ud83")", "invalid"},
              });
}

}  // namespace

}  // namespace picket::test
