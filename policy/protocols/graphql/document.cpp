#include "policy/protocols/graphql/document.hpp"

#include <fmt/core.h>

#include <utility>

#include "policy/json/exact.hpp"
#include "policy/protocols/graphql/lexer.hpp"

namespace picket::graphql {
namespace {

/// Recursive descent. An error takes the lexer to the end, where each rule returns at once.
class Parser {
 public:
  explicit Parser(std::string_view text) : lexer_(text) {}

  Result<Document> document() {
    Document parsed;
    do {
      definition(parsed);
    } while (lexer_.kind() != Lexer::Kind::end);
    return lexer_.error() ? Result<Document>(*lexer_.error()) : std::move(parsed);
  }

 private:
  enum class Variables : std::uint8_t { allowed, forbidden };

  bool take(std::string_view word) {
    const bool is_there = lexer_.is(word);
    if (is_there) {
      lexer_.advance();
    }
    return is_there;
  }

  void expect(std::string_view word) {
    if (!take(word)) {
      lexer_.fail(fmt::format("\"{}\" is missing", word));
    }
  }

  std::string name() {
    if (lexer_.kind() != Lexer::Kind::name) {
      lexer_.fail("a name is missing");
    }
    std::string text(lexer_.text());
    lexer_.advance();
    return text;
  }

  bool description() {
    const bool is_there = lexer_.kind() == Lexer::Kind::string;
    if (is_there) {
      lexer_.advance();
    }
    return is_there;
  }

  /// Reads one item or more, and then `closing`. All recursion passes through here.
  template <class Read>
  void items(std::string_view closing, Read read) {
    if (++depth_ > Document::max_depth) {
      lexer_.fail(fmt::format("nesting deeper than {}", Document::max_depth));
    }
    while (!lexer_.error()) {
      read();
      if (take(closing)) {
        break;
      }
    }
    --depth_;
  }

  void definition(Document& into) {
    const bool is_described = description();
    if (take("fragment")) {
      fragment(into);
      return;
    }
    Definition& operation = into.operations.emplace_back();
    operation.is_mutation = lexer_.is("mutation");
    if (take("query") || take("mutation") || take("subscription")) {
      operation.name = lexer_.kind() == Lexer::Kind::name ? name() : "";
      if (take("(")) {
        items(")", [&] { variable(operation); });
      }
      directives(Variables::allowed);
    } else if (is_described || !lexer_.is("{")) {
      lexer_.fail("an operation or a fragment is missing");
    }
    selections(operation.selections);
  }

  void fragment(Document& into) {
    const auto [entry, is_new] = into.fragments.try_emplace(name());
    if (!is_new || entry->first == "on") {
      lexer_.fail("a fragment whose name is taken");
    }
    expect("on");
    name();
    directives(Variables::allowed);
    selections(entry->second);
  }

  void variable(Definition& operation) {
    description();
    expect("$");
    const std::string its_name = name();
    expect(":");
    type();
    if (take("=") && !operation.defaults.emplace(its_name, value(Variables::forbidden)).second) {
      lexer_.fail("a variable with two defaults");
    }
    directives(Variables::forbidden);
  }

  void type() {
    std::size_t lists = 0;
    while (take("[")) {
      ++lists;
    }
    name();
    for (take("!"); lists > 0; --lists) {
      expect("]");
      take("!");
    }
  }

  void directives(Variables variables) {
    while (take("@")) {
      name();
      arguments(variables);
    }
  }

  void selections(std::vector<Selection>& into) {
    expect("{");
    items("}", [&] { take("...") ? spread(into) : field(into); });
  }

  void spread(std::vector<Selection>& into) {
    if (lexer_.kind() == Lexer::Kind::name && !lexer_.is("on")) {
      into.push_back({.name = name()});
      directives(Variables::allowed);
      return;
    }
    if (take("on")) {
      name();
    }
    directives(Variables::allowed);
    selections(into);
  }

  void field(std::vector<Selection>& into) {
    Selection& selection = into.emplace_back();
    selection.answer_key = name();
    selection.name = take(":") ? name() : selection.answer_key;
    selection.arguments = arguments(Variables::allowed);
    directives(Variables::allowed);
    if (std::vector<Selection> dropped; lexer_.is("{")) {
      selections(dropped);
    }
  }

  Value arguments(Variables variables) {
    Value object;
    if (take("(")) {
      members(object, ")", variables);
    }
    return object;
  }

  void members(Value& object, std::string_view closing, Variables variables) {
    items(closing, [&] {
      std::string its_name = name();
      expect(":");
      object.children.push_back(value(variables));
      object.children.back().name = std::move(its_name);
    });
  }

  Value value(Variables variables) {
    if (variables == Variables::allowed && take("$")) {
      return {.kind = Value::Kind::variable, .text = name()};
    }
    Value parsed;
    if (take("[")) {
      parsed.kind = Value::Kind::list;
      if (!take("]")) {
        items("]", [&] { parsed.children.push_back(value(variables)); });
      }
    } else if (!take("{")) {
      parsed = constant();
    } else if (!take("}")) {
      members(parsed, "}", variables);
    }
    return parsed;
  }

  Value constant() {
    Value parsed{.kind = Value::Kind::constant};
    const Lexer::Kind kind = lexer_.kind();
    if (kind == Lexer::Kind::number || lexer_.is("true") || lexer_.is("false") ||
        lexer_.is("null")) {
      parsed.text = lexer_.text();
    } else if (kind == Lexer::Kind::string || kind == Lexer::Kind::name) {
      append_json_string(parsed.text, lexer_.text());
    } else {
      lexer_.fail("a value is missing");
    }
    lexer_.advance();
    return parsed;
  }

  Lexer lexer_;
  std::size_t depth_ = 0;
};

}  // namespace

Result<Document> Document::parse(std::string_view text) { return Parser(text).document(); }

}  // namespace picket::graphql
