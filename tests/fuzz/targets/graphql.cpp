#include <string>

#include "policy/base/percent.hpp"
#include "policy/protocols/graphql/call.hpp"
#include "policy/protocols/graphql/lexer.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/fuzz/targets/tools.hpp"

namespace picket::fuzz {
namespace {

using graphql::Call;
using graphql::Lexer;

/// Everything that the rules learn of a request, but the words of an error.
std::string reading_of(std::string_view type, std::string_view body, std::string_view query = {}) {
  const Headers headers = one_header("Content-Type", type);
  const Parts parts(headers, {body.size(), body});
  const Call call(parts, query);
  if (!call.kind()) {
    return "unreadable";
  }
  require(call.fields() || !call.arguments(), "only a field has arguments");
  return std::string(*call.kind() == Call::Kind::read ? "read " : "write ") +
         (call.fields() ? *call.fields() : "") + ' ' +
         (call.arguments() ? call.arguments()->dump() : "");
}

std::string as_json(std::string_view text) {
  std::string json;
  append_json_string(json, text);
  return json;
}

/// The same tokens with comments between them, and with each string in JSON's spelling.
std::string respelled(Lexer& lexer) {
  std::string text;
  for (; lexer.kind() != Lexer::Kind::end; lexer.advance()) {
    text += lexer.kind() == Lexer::Kind::string ? as_json(lexer.text()) : std::string(lexer.text());
    text += ",# mutation { \"\r";
  }
  return text;
}

}  // namespace

/// A line with an operation's name, a line with variables, and then a document.
void check_graphql(std::string_view input) {
  for (const std::string_view type : {std::string_view("application/json"), form_type}) {
    require(!reading_of(type, input, "query=mutation{a}").starts_with("read"),
            "no body makes a read of a mutation in the target");
  }
  if (!is_utf8(input)) {
    require(!graphql::Document::parse(input), "a document is UTF-8");
    return;
  }
  const std::string_view name = take_line(input);
  const std::string_view variables = take_line(input);
  const std::string others =
      "operationName=" + percent_encode(name) + "&variables=" + percent_encode(variables);
  const std::string reading = reading_of("application/graphql", input, others);
  const std::string form = "query=" + percent_encode(input) + '&' + others;
  const std::string json = "{\"query\":" + as_json(input) + ",\"operationName\":" + as_json(name) +
                           ",\"variables\":" + as_json(variables) + '}';
  require(reading == reading_of(form_type, form) && reading == reading_of("", "", form) &&
              reading == reading_of("application/json", json) &&
              reading == reading_of("application/json", '[' + json + ']'),
          "an operation is the same however it is carried");

  Lexer lexer(input);
  const std::string other = respelled(lexer);
  require(lexer.error() ? reading == "write  "
                        : reading == reading_of("application/graphql", other, others),
          "comments and the spelling of strings change nothing, and a bad token makes a write");
  const std::string longer = std::string(input) + "\nmutation Last { a }";
  require(reading_of("application/graphql", longer, "operationName=Last").starts_with("write"),
          "no text before a mutation makes it a read");
}

}  // namespace picket::fuzz
