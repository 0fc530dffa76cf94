#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "policy/base/result.hpp"

namespace picket::graphql {

/// Cuts a document into tokens, and stands at one of them. After an error it stands at the end.
class Lexer {
 public:
  enum class Kind : std::uint8_t { end, mark, name, number, string };

  static constexpr std::size_t max_tokens = 200'000;

  /// `document` must outlive it.
  explicit Lexer(std::string_view document);

  Kind kind() const { return kind_; }
  /// As it is written, but a string's value.
  std::string_view text() const { return kind_ == Kind::string ? value_ : written(); }
  /// Whether it stands at this mark or name.
  bool is(std::string_view word) const { return written() == word; }

  void advance();

  /// Adds the place to `cause`. Only the first error is kept.
  void fail(std::string_view cause);
  const std::optional<Error>& error() const { return error_; }

 private:
  std::string_view written() const { return document_.substr(start_, end_ - start_); }
  std::string_view rest() const { return document_.substr(end_); }
  bool take(std::string_view text);
  bool take_one_of(std::string_view characters);
  bool take_all(bool (*test)(char));

  void skip_ignored();
  void read_number();
  void read_string();
  void read_block_string();
  bool read_escape();
  std::optional<std::uint32_t> read_hex(std::size_t digits);
  std::optional<std::uint32_t> read_code_point();

  std::string_view document_;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
  std::size_t count_ = 0;
  Kind kind_ = Kind::end;
  std::string value_;
  std::optional<Error> error_;
};

}  // namespace picket::graphql
