#include "policy/base/percent.hpp"

#include <fmt/core.h>

#include "policy/base/text.hpp"

namespace picket {
namespace {

std::string decode(std::string_view text, char plus) {
  if (text.find('%') == std::string_view::npos && plus == '+') {
    return std::string(text);
  }
  std::string decoded;
  decoded.reserve(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '%' && at + 2 < text.size()) {
      const auto high = hex_digit(text[at + 1]);
      const auto low = hex_digit(text[at + 2]);
      if (high && low) {
        decoded += static_cast<char>(*high << 4U | *low);
        at += 2;
        continue;
      }
    }
    decoded += text[at] == '+' ? plus : text[at];
  }
  return decoded;
}

bool is_unreserved(char c) {
  const char lower = to_lower(c);
  return (lower >= 'a' && lower <= 'z') || (c >= '0' && c <= '9') || c == '-' || c == '.' ||
         c == '_' || c == '~';
}

}  // namespace

std::string percent_decode(std::string_view text) { return decode(text, '+'); }

std::string percent_encode(std::string_view text, std::string_view keep) {
  std::string encoded;
  for (const char c : text) {
    if (is_unreserved(c) || keep.find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

std::vector<FormField> parse_form(std::string_view text) {
  std::vector<FormField> fields;
  while (!text.empty()) {
    const auto [field, rest] = cut(text, '&');
    text = rest;
    if (field.empty()) {
      continue;
    }
    const auto [name, value] = cut(field, '=');
    fields.push_back({.name = decode(name, ' ')});
    if (name.size() < field.size()) {
      fields.back().value = decode(value, ' ');
    }
  }
  return fields;
}

}  // namespace picket
