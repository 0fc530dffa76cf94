#include "policy/names.hpp"

#include <fmt/format.h>

#include <limits>

#include "policy/base/percent.hpp"
#include "policy/base/text.hpp"

namespace picket {
namespace {

constexpr std::string_view operation_prefix = "op_";

std::optional<std::int64_t> parse_positive(std::string_view digits) {
  const auto value = parse_decimal(digits);
  if (!value || *value == 0 || *value > std::numeric_limits<std::int64_t>::max()) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>(*value);
}

bool is_printable_ascii(std::string_view text) {
  return std::ranges::all_of(text.substr(count_plain(text)),
                             [](char c) { return c >= ' ' && c < '\x7f'; });
}

/// The content of an RFC 8941 string, which `text` must be from end to end.
std::optional<std::string> unquote(std::string_view text) {
  std::string content;
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[at] == '"') {
      return at + 1 == text.size() ? std::optional(content) : std::nullopt;
    }
    if (text[at] == '\\' && (++at == text.size() || (text[at] != '"' && text[at] != '\\'))) {
      break;
    }
    content += text[at];
  }
  return std::nullopt;
}

std::optional<Error> check_text(std::string_view noun, std::string_view text, std::size_t most) {
  if (text.empty()) {
    return Error{fmt::format("the {} is empty", noun)};
  }
  if (text.size() > most) {
    return Error{
        fmt::format("the {} has {} bytes; at most {} are allowed", noun, text.size(), most)};
  }
  if (!is_utf8(text)) {
    return Error{fmt::format("the {} is not UTF-8", noun)};
  }
  return std::nullopt;
}

}  // namespace

Result<Token> parse_token(std::string_view text) {
  if (const auto value = parse_positive(unquoted(text))) {
    return Token{*value};
  }
  return Error{"the token is not a decimal number from 1 to 9223372036854775807"};
}

Result<FenceName> FenceName::parse(std::string_view text) {
  if (auto error = check_text("name", text, max_bytes)) {
    return *error;
  }
  if (has_control(text)) {
    return Error{"the name has a control character"};
  }
  return FenceName{std::string(text)};
}

Result<Key> Key::from_header(std::string_view value) {
  if (!is_printable_ascii(value)) {
    return Error{"the key has a character that is not printable ASCII"};
  }
  auto text = value.starts_with('"') ? unquote(value) : std::string(value);
  if (!text) {
    return Error{"the key starts with a quote, but is not one well-formed quoted string"};
  }
  if (auto error = check_text("key", *text, max_header_bytes)) {
    return *error;
  }
  return Key{std::move(*text)};
}

Result<Key> Key::from_text(std::string_view text) {
  if (auto error = check_text("key", text, max_built_bytes)) {
    return *error;
  }
  return Key{std::string(text)};
}

std::string Key::header_value() const {
  // A percent sign is encoded too, or "é" and "%C3%A9" would reach the upstream as one key.
  const bool can_stand = is_printable_ascii(text) && trim(text) == text && !text.starts_with('"') &&
                         text.find('%') == std::string::npos;
  return can_stand ? text : percent_encode(text, "!#$&'()*+,/:;<=>?@[\\]^`{|}");
}

std::string to_string(OperationId id) {
  const fmt::format_int digits(number(id));
  return std::string(operation_prefix).append(digits.data(), digits.size());
}

std::optional<OperationId> parse_operation_id(std::string_view text) {
  if (!text.starts_with(operation_prefix)) {
    return std::nullopt;
  }
  const auto value = parse_positive(text.substr(operation_prefix.size()));
  return value ? std::optional(OperationId{*value}) : std::nullopt;
}

}  // namespace picket
