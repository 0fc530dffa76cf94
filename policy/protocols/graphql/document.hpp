#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "policy/base/result.hpp"

namespace picket::graphql {

/// An argument's value, as the document writes it.
struct Value {
  enum class Kind : std::uint8_t { constant, variable, list, object };

  Kind kind = Kind::object;
  std::string text;  // a constant as JSON, where an enum's value is a string; a variable's name
  std::string name;  // under which it stands in an object
  std::vector<Value> children;
};

/// A field, or the spread of a named fragment. An inline fragment is replaced by what it selects.
struct Selection {
  std::string name;
  std::string answer_key;  // a field's alias, or else its name; empty for a spread
  Value arguments;
};

struct Definition {
  bool is_mutation = false;
  std::string name;
  std::map<std::string, Value> defaults;  // of its variables
  std::vector<Selection> selections;
};

/// An executable document, by the grammar of September 2025. All of it is checked, but nothing is
/// kept of what a field selects in turn.
struct Document {
  /// Of selections, values and spreads inside one another.
  static constexpr std::size_t max_depth = 128;

  std::vector<Definition> operations;
  std::map<std::string, std::vector<Selection>> fragments;

  /// Also fails if a fragment or a variable's default is given twice. The error quotes nothing.
  static Result<Document> parse(std::string_view text);
};

}  // namespace picket::graphql
