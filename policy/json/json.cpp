#include "policy/json/json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace picket {
namespace {

bool has_raw(const Json& json) {
  return json.is_binary() ||
         (json.is_structured() && std::any_of(json.begin(), json.end(), has_raw));
}

void append(std::string& text, const Json& json) {
  if (json.is_binary()) {
    text.append(json.get_binary().begin(), json.get_binary().end());
  } else if (!has_raw(json)) {
    text += json.dump(-1, ' ', false, Json::error_handler_t::replace);
  } else {
    text += json.is_object() ? '{' : '[';
    for (auto each = json.begin(); each != json.end(); ++each) {
      if (json.is_object()) {
        append(text, each.key());
        text += ':';
      }
      append(text, *each);
      text += ',';
    }
    text.back() = json.is_object() ? '}' : ']';
  }
}

}  // namespace

Json raw(std::string_view text) {
  return text.empty() ? Json() : Json::binary({text.begin(), text.end()});
}

std::string dump(const Json& json) {
  std::string text;
  append(text, json);
  // The library leaves DEL and the C1 controls as they are, and terminals act on those.
  std::string safe;
  safe.reserve(text.size());
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte == 0x7f || (byte >= 0x80 && byte < 0xa0 && safe.ends_with('\xc2'))) {
      safe.resize(safe.size() - (byte == 0x7f ? 0 : 1));
      safe += fmt::format("\\u{:04x}", byte);
    } else {
      safe += c;
    }
  }
  return safe;
}

}  // namespace picket
