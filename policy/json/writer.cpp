#include "policy/json/writer.hpp"

#include <fmt/core.h>

#include "policy/base/text.hpp"

namespace picket {
namespace {

bool is_plain(char c) { return c >= ' ' && c < '\x7f' && c != '"' && c != '\\'; }

/// Appends the character that starts `text`, and returns how many bytes it had.
std::size_t append_special(std::string& out, std::string_view text) {
  const std::size_t length = utf8_length(text);
  const std::string_view character = text.substr(0, length);
  if (length == 0) {
    out += "\\ufffd";
    return 1;
  }
  if (character == "\"" || character == "\\") {
    out.append(1, '\\').append(character);
  } else if (character == "\n") {
    out += "\\n";
  } else if (has_control(character)) {
    // A control character's last byte in UTF-8 is its code point.
    out += fmt::format("\\u{:04x}", static_cast<unsigned char>(character.back()));
  } else {
    out += character;
  }
  return length;
}

}  // namespace

JsonWriter& JsonWriter::raw(std::string_view json) {
  if (std::exchange(needs_comma_, true)) {
    text_ += ',';
  }
  text_ += json;
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) {
  raw("\"");
  while (true) {
    const auto plain = std::ranges::find_if_not(text, is_plain) - text.begin();
    text_.append(text.data(), static_cast<std::size_t>(plain));
    text.remove_prefix(static_cast<std::size_t>(plain));
    if (text.empty()) {
      break;
    }
    text.remove_prefix(append_special(text_, text));
  }
  text_ += '"';
  return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  text_ += ':';
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::open(char bracket) {
  raw({&bracket, 1});
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
  text_ += bracket;
  needs_comma_ = true;
  return *this;
}

}  // namespace picket
