// JSON by value: what is equal, what is refused, and what is written.
#include "policy/json/json.hpp"

#include <nlohmann/json.hpp>

#include "policy/json/exact.hpp"
#include "policy/json/number.hpp"
#include "tests/support/results.hpp"
#include "tests/support/tables.hpp"

namespace picket::test {
namespace {

using namespace std::literals;

std::string canonical(std::string_view text) {
  const auto json = ExactJson::parse(text);
  return json ? json->canonical() : "bad";
}

JsonPointer pointer(std::string_view text) { return must(JsonPointer::parse(text)); }

TEST(JsonNumbers, HaveOneSpellingForEachValue) {
  expect_rows(canonical_number, {
                                    {"100", "100"},
                                    {"100.00", "100"},
                                    {"1e2", "100"},
                                    {"1E+02", "100"},
                                    {"0.001e5", "100"},
                                    {"10000e-2", "100"},
                                    {"-1.50", "-1.5"},
                                    {"15e-4", "0.0015"},
                                    {"-0.0", "0"},
                                    {"0e999", "0"},
                                    {"1e40", "1" + std::string(40, '0')},
                                    {"10e40", "1e41"},
                                    {"1" + std::string(41, '0'), "1e41"},
                                    {"0.10e-99", "1e-100"},
                                    {"1e-99999999999999999999", "1e-99999999999999999999"},
                                });
}

TEST(JsonNumbers, NeverRound) {
  for (const std::string_view number :
       {"9007199254740993", "18446744073709551617", "-9223372036854775809",
        "0.1000000000000000000000000000001", "1e400", "1e2000000000", "1e-2000000000"}) {
    EXPECT_EQ(canonical(number), number);
  }
}

TEST(CanonicalJson, IgnoresMemberOrderSpaceAndEscapes) {
  expect_rows(
      canonical,
      {
          {" {\"b\" : 1.0,\r\n\t\"a\": [true, null]} ", R"({"a":[true,null],"b":1})"},
          {R"({"z":{"y":1,"x":2},"":0})", R"({"":0,"z":{"x":2,"y":1}})"},
          {R"({"\u0062":1,"a":2})", R"({"a":2,"b":1})"},
          {R"("\u00e9\/\ud83d\ude42")", R"("é/🙂")"},
          {R"("\t\u0000")", R"("\u0009\u0000")"},
          {"\xef\xbb\xbf[1]", "[1]"},
          {R"({"\u0061)" + std::string(9000, 'b') + R"(":"\/)" + std::string(9000, 'c') + "\"}",
           R"({"a)" + std::string(9000, 'b') + R"(":"/)" + std::string(9000, 'c') + "\"}"},
          {"[2,1,{},[]]", "[2,1,{},[]]"},
          {R"(["1",1,"true",true])", R"(["1",1,"true",true])"},
      });
}

TEST(CanonicalJson, DoesNotExistForTextThatReadersCouldDisagreeOn) {
  expect_rows(canonical, {
                             {"", "bad"},
                             {"{", "bad"},
                             {"[1,]", "bad"},
                             {"01", "bad"},
                             {"NaN", "bad"},
                             {"1 2", "bad"},
                             {"1 // one", "bad"},
                             {"1\0 2"sv, "bad"},
                             {"\"\xff\"", "bad"},
                             {"\"\xed\xa0\x80\"", "bad"},
                             {"\"\xc0\xaf\"", "bad"},
                             {"\"\n\"", "bad"},
                             {"-", "bad"},
                             {"1.", "bad"},
                             {"1e", "bad"},
                             {"1e9999999999", "bad"},
                             {"1e-9999999999", "bad"},
                             {R"({"a":1,"b":2,"a":1})", "bad"},
                             {R"([{"a":1,"\u0061":2}])", "bad"},
                         });
}

TEST(CanonicalJson, NestsTo512Levels) {
  const auto nested = [](std::size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_EQ(canonical(nested(512)), nested(512));
  EXPECT_EQ(canonical(nested(513)), "bad");
  EXPECT_EQ(canonical(nested(1'000'000)), "bad");
}

TEST(CanonicalJson, LeavesOutIgnoredMembersButKeepsThePlacesOfElements) {
  const ExactJson json = must(ExactJson::parse(R"({"at":1,"list":[1,2],"meta":{"at":3}})"));
  const auto without = [&](std::string_view text) {
    return json.canonical(std::array{pointer(text)});
  };
  expect_rows(without, {
                           {"/at", R"({"list":[1,2],"meta":{"at":3}})"},
                           {"/meta/at", R"({"at":1,"list":[1,2],"meta":{}})"},
                           {"/list/0", R"({"at":1,"list":[null,2],"meta":{"at":3}})"},
                           {"/absent", R"({"at":1,"list":[1,2],"meta":{"at":3}})"},
                       });
}

TEST(JsonValues, AreDumpedInTheirOwnOrderAndDigits) {
  EXPECT_EQ(must(ExactJson::parse(R"({ "b": 1.50, "a": [1e2] })")).dump(),
            R"({"b":1.50,"a":[1e2]})");
}

TEST(JsonValues, OutliveTheirDocument) {
  const std::vector<ExactJson> members =
      must(ExactJson::parse(R"({"a":{"b":1},"c":"d"})")).children();
  ASSERT_EQ(members.size(), 2U);
  EXPECT_EQ(members[0].member("b").value().text(), "1");
  EXPECT_EQ(members[1].name(), "c");
  EXPECT_FALSE(members[1].member("d"));
}

TEST(JsonValues, HaveErrorsThatDoNotRepeatWhatMayBeASecret) {
  EXPECT_EQ(error_of(ExactJson::parse(R"(["hunter2)")),
            "invalid JSON at byte 10: it ends too soon");
}

TEST(JsonPointers, FindMembersAndElements) {
  const ExactJson json =
      must(ExactJson::parse(R"({"a":[[0],{"b":"x"}],"":1,"c/d":2,"~1":3,"07":4})"));
  const auto look_up = [&](std::string_view text) -> std::string {
    const auto parsed = JsonPointer::parse(text);
    if (!parsed) {
      return "bad";
    }
    const auto found = json.at(*parsed);
    return found ? found->dump() : "none";
  };
  expect_rows(look_up, {
                           {"/a/0", "[0]"},
                           {"/a/1/b", R"("x")"},
                           {"/", "1"},
                           {"/c~1d", "2"},
                           {"/~01", "3"},
                           {"/07", "4"},
                           {"/a/01", "none"},
                           {"/a/2", "none"},
                           {"/a/-", "none"},
                           {"/a/1/b/0", "none"},
                           {"/b", "none"},
                           {"a", "bad"},
                           {"/~", "bad"},
                           {"/~2", "bad"},
                       });
  EXPECT_EQ((pointer("/a") / "~/").text, "/a/~0~1");
}

TEST(JsonWriting, KeepsAnyBytesInsideOneString) {
  const auto dumped = [](std::string_view text) { return dump(text); };
  expect_rows(dumped, {
                          {"", R"("")"},
                          {R"(a"\b)", R"("a\"\\b")"},
                          {"\n\x1b\x7f\xc2\x85", R"("\n\u001b\u007f\u0085")"},
                          {"é🙂", R"("é🙂")"},
                          {"\xff\xe2\x82", R"("\ufffd\ufffd\ufffd")"},
                      });
}

TEST(JsonWriting, KeepsTheOrderOfMembersAndTheKindOfEmptyValues) {
  const Json json = {{"z", -1}, {"\xff", nullptr}, {"a", {Json::object(), Json::array(), true}}};
  EXPECT_EQ(dump(json), R"({"z":-1,"\ufffd":null,"a":[{},[],true]})");
}

TEST(JsonWriting, PrintsRawTextAsItStands) {
  const Json json = {{"list", {raw("1e400"), raw(R"({"n":18446744073709551617.50})")}},
                     {"none", raw("")}};
  EXPECT_EQ(dump(json), R"({"list":[1e400,{"n":18446744073709551617.50}],"none":null})");
  EXPECT_EQ(dump(raw("[]")), "[]");
}

}  // namespace
}  // namespace picket::test
