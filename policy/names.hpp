#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "policy/base/result.hpp"

namespace picket {

/// A fencing token. `Token::none` is what a write without one drains as.
enum class Token : std::int64_t { none = 0 };

/// Issued tokens stay exact in a JSON reader that uses doubles.
inline constexpr Token max_issued_token{(std::int64_t{1} << 53) - 1};

constexpr std::int64_t number(Token token) { return static_cast<std::int64_t>(token); }

/// Reads decimal digits from 1 to 2^63-1, in double quotes or not.
Result<Token> parse_token(std::string_view text);

/// The name of a fence, and so of a task.
struct FenceName {
  static constexpr std::size_t max_bytes = 1024;

  std::string text;

  /// Accepts 1 to `max_bytes` bytes of UTF-8 without control characters.
  static Result<FenceName> parse(std::string_view text);

  /// picket's own names start with a control character, and none of them is a task.
  bool is_internal() const { return text < " "; }

  auto operator<=>(const FenceName&) const = default;
};

/// An idempotency key.
struct Key {
  static constexpr std::size_t max_header_bytes = 255;
  static constexpr std::size_t max_built_bytes = 1024;

  std::string text;

  /// Accepts printable ASCII, bare or as an RFC 8941 string.
  static Result<Key> from_header(std::string_view value);

  /// Accepts any UTF-8 text, for a key that a template has built.
  static Result<Key> from_text(std::string_view text);

  /// The key as a header's value, percent-encoded if it could not stand there as it is.
  std::string header_value() const;

  bool operator==(const Key&) const = default;
};

/// Rises with each new operation in a ledger, and is never used again.
enum class OperationId : std::int64_t { none = 0 };

constexpr std::int64_t number(OperationId id) { return static_cast<std::int64_t>(id); }

/// The public form: op_42.
std::string to_string(OperationId id);
std::optional<OperationId> parse_operation_id(std::string_view text);

}  // namespace picket

template <>
struct std::hash<picket::FenceName> {
  std::size_t operator()(const picket::FenceName& name) const noexcept {
    return std::hash<std::string>{}(name.text);
  }
};
