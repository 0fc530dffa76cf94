#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/base/period.hpp"
#include "policy/base/spelling.hpp"
#include "policy/base/time.hpp"
#include "policy/json/exact.hpp"
#include "policy/refusal.hpp"

namespace picket::api {

/// The fields of a call, from its JSON body or its query. Each reader gives nothing for a field
/// that is absent, null or bad. A handler reads all its fields, and then asks for the first
/// `problem`.
class Input {
 public:
  static Input of_body(std::string_view body);
  static Input of_query(std::string_view query);

  /// UTF-8 text, which may be empty.
  std::optional<std::string> text(std::string_view field, std::size_t most_bytes);
  /// One line of text, as a fence's name is.
  std::optional<std::string> name(std::string_view field, std::size_t most_bytes);
  std::optional<FenceName> fence(std::string_view field);
  /// A number, or a string of digits.
  std::optional<std::int64_t> integer(std::string_view field, std::int64_t least,
                                      std::int64_t most);
  std::optional<Token> token(std::string_view field, Token least = Token{1});
  std::optional<Duration> milliseconds(std::string_view field, Duration least, Duration most);
  std::optional<bool> boolean(std::string_view field);
  std::vector<OperationId> operations(std::string_view field, std::size_t most);
  /// Reads `since` and `until`.
  Period period();
  /// Any value, as compact JSON.
  std::optional<std::string> json(std::string_view field);
  /// An object's fields. Hand them back to `absorb` once they are read.
  std::optional<Input> object(std::string_view field);
  /// The same for each object of an array.
  std::vector<Input> objects(std::string_view field, std::size_t most);
  void absorb(const Input& inner);
  std::vector<std::string> fields() const;

  template <class Enum>
  std::optional<Enum> word(std::string_view field) {
    const Field* const value = take(field);
    const auto parsed = value != nullptr ? parse_word<Enum>(value->text) : std::nullopt;
    if (value != nullptr && !parsed) {
      fail(field, "must be " + list_words(spellings(Enum{})));
    }
    return parsed;
  }

  bool has(std::string_view field) { return take(field) != nullptr; }
  /// For filters, of which an empty one is none.
  void ignore_empty(std::initializer_list<std::string_view> filters);
  void require(std::initializer_list<std::string_view> needed);
  void fail(std::string_view field, std::string_view problem);
  /// A field that nobody has read comes first, since a misspelt one is also missing.
  std::optional<Refusal> problem() const;

 private:
  struct Field {
    std::string name;
    ExactJson::Kind kind = ExactJson::Kind::string;
    std::string text;
    std::optional<ExactJson> json;  // none in a query
    bool is_read = false;
  };

  Input() = default;
  static Input of_object(const ExactJson& object, std::string path);
  /// Marks the field as read. Null if it is absent or null.
  const Field* take(std::string_view field);

  std::vector<Field> fields_;
  std::string path_;  // of an inner object, with a final dot
  std::optional<std::string> problem_;
};

inline constexpr std::size_t max_note_bytes = 4096;

}  // namespace picket::api
