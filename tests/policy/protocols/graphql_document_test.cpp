// GraphQL's grammar, and the root fields and arguments that rules take from a document.

#include <gtest/gtest.h>

#include <string>

#include "policy/protocols/graphql/execution.hpp"
#include "tests/support/results.hpp"

namespace picket::graphql {
namespace {

std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  for (; times > 0; --times) {
    all += text;
  }
  return all;
}

/// The root fields and the first one's arguments, or else the error.
std::string summary_of(std::string_view text, std::string_view variables = "{}") {
  const auto document = Document::parse(text);
  const auto operation = document ? select_operation(*document, "") : document.error();
  const auto fields = operation ? root_fields(*document, **operation) : operation.error();
  if (!fields) {
    return fields.error().message;
  }
  std::string names;
  for (const Selection* const field : *fields) {
    names += field->name + ' ';
  }
  const auto arguments =
      arguments_of(*fields->front(), **operation, test::must(ExactJson::parse(variables)), 1 << 20);
  return arguments ? names + arguments->dump() : arguments.error().message;
}

void expect_summaries(std::initializer_list<std::pair<std::string, std::string_view>> rows,
                      std::string_view variables = "{}") {
  for (const auto& [text, summary] : rows) {
    EXPECT_EQ(summary_of(text, variables), summary) << text.substr(0, 200);
  }
}

TEST(GraphQlDocument, GivesRootFieldsAsAServerCollectsThem) {
  expect_summaries({
      {"{ alias: pay { nested } ship }", "pay ship {}"},
      {"{ a: pay b: pay a: pay }", "pay pay {}"},
      {"{ ...F last ...F } fragment F on T { ... on T { a(n: 1) } ... @skip(if: true) { b } }",
       R"(a b last {"n":1})"},
      {"\ufeff\"about\" query query(\"it\" $on: [[T!]]! @a) @b { on, fragment: query }",
       "on query {}"},
      {"{ a: pay a: ship }", R"(two fields are both called "a")"},
      {"{ ...F }", R"(the fragment "F" is not defined)"},
      {"{ ...F } fragment F on T { a ...G } fragment G on T { ...F }",
       R"(the fragment "F" spreads itself)"},
  });
}

TEST(GraphQlDocument, GivesLiteralsAsJson) {
  expect_summaries({
      {"{ f(a: [-0, 12345678901234567890123, 1.50e+3], b: {c: RED, d: null, e: {}}, g: [true []]) "
       "}",
       R"(f {"a":[-0,12345678901234567890123,1.50e+3],"b":{"c":"RED","d":null,"e":{}},"g":[true,[]]})"},
      {R"({ f(a: "\"\\\/\n\u0041\u00e9\u20ac\ud83d\ude00\u{1F600} # }") })",
       R"(f {"a":"\"\\/\nAé€😀😀 # }"})"},
      {"{ f(a: \"\"\"\n\r\n   one \\n \\\"\"\"\r \n     two\n  \"\"\", b: \"\"\" x\n  y\"\"\") }",
       R"(f {"a":"one \\n \"\"\"\n\n  two","b":" x\ny"})"},
      {"{ f(a: 1, a: $unset) }", R"("a" is given twice)"},
  });
}

TEST(GraphQlDocument, FillsInVariablesAndTheirDefaults) {
  expect_summaries(
      {
          {"query($n: T = 1, $d: T = {x: [2]}) { f(a: $n, b: {c: $d}) }",
           R"(f {"a":7.0,"b":{"c":{"x":[2]}}})"},
          {"query($none: T = 1) { f(a: $none) }", R"(f {"a":null})"},
          {"query($u: T) { f(a: $u, b: [$u], c: {d: $u}) }", R"(f {"b":[null],"c":{}})"},
      },
      R"({"n": 7.0, "none": null})");
}

TEST(GraphQlDocument, NamesWhatIsWrongAndWhere) {
  expect_summaries({
      {"", "an operation or a fragment is missing at line 1, column 1"},
      {"{ a } type T { a: T }", "an operation or a fragment is missing at line 1, column 7"},
      {"{ a\n  b { } }", "a name is missing at line 2, column 7"},
      {"{ a(b 1) }", R"(":" is missing at line 1, column 7)"},
      {"{ a(b: 01) }", "a bad number at line 1, column 8"},
      {"{ a(b: 1.) }", "a bad number at line 1, column 8"},
      {"{ a(b: 1x) }", "a bad number at line 1, column 8"},
      {"{ a(b: \"\n\") }", "a string that does not end at line 1, column 8"},
      {R"({ a(b: """\""") })", "a string that does not end at line 1, column 8"},
      {R"({ a(b: "\ud83d") })", "a string with a bad escape at line 1, column 8"},
      {R"({ a(b: "\u{110000}") })", "a string with a bad escape at line 1, column 8"},
      {"{ a } ;", "an unexpected character at line 1, column 7"},
      {"{ a } #\u2028mutation { b }", "a Unicode line separator in a comment at line 1, column 7"},
      {"{ a } #\xff", "it is not UTF-8"},
      {"query($a: T = $b) { a }", "a value is missing at line 1, column 15"},
      {"query($a: T = 1, $a: T = 2) { a }", "a variable with two defaults at line 1, column 27"},
      {"fragment F on T { a } fragment F on T { b }",
       "a fragment whose name is taken at line 1, column 34"},
      {"{ a } #\rmutation { b }", "the document has 2 operations, and none is selected"},
  });
}

TEST(GraphQlDocument, IsBoundedInDepthSizeAndExpansion) {
  const auto chain = [](int length) {
    std::string text = "{ ...F1 }";
    for (int link = 1; link < length; ++link) {
      const std::string next = " ...F" + std::to_string(link + 1);
      text += " fragment F" + std::to_string(link) + " on T {" + repeated(next, 2) + '}';
    }
    return text + " fragment F" + std::to_string(length) + " on T { a }";
  };
  expect_summaries({
      {repeated("{a", 128) + repeated("}", 128), "a {}"},
      {repeated("{a", 100'000), "nesting deeper than 128 at line 1, column 258"},
      {"{a(b:" + repeated("[", 100'000), "nesting deeper than 128 at line 1, column 133"},
      {'{' + repeated("a ", 200'000), "over 200000 tokens at line 1, column 400000"},
      {chain(128), "a {}"},
      {chain(129), "fragments are nested deeper than 128"},
  });
  EXPECT_EQ(summary_of("{ a(b: [" + repeated("$v", 50'000) + "]) }",
                       R"({"v": ")" + std::string(100'000, 'x') + "\"}"),
            "they repeat a large variable too often");
}

}  // namespace
}  // namespace picket::graphql
