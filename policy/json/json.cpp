#include "policy/json/json.hpp"

#include <nlohmann/json.hpp>

#include "policy/json/exact.hpp"

namespace picket {
namespace {

void append_json(std::string& text, const Json& json) {
  if (json.is_binary()) {
    text.append(json.get_binary().begin(), json.get_binary().end());
  } else if (json.is_string()) {
    append_json_string(text, json.get_ref<const std::string&>());
  } else if (json.is_null()) {
    text += "null";
  } else if (json.is_number_unsigned()) {  // Json::dump sets a whole printer up for each value
    text += std::to_string(json.get<std::uint64_t>());
  } else if (json.is_number_integer()) {
    text += std::to_string(json.get<std::int64_t>());
  } else if (json.is_primitive() || json.empty()) {
    text += json.dump();
  } else {
    text += json.is_object() ? '{' : '[';
    for (auto each = json.begin(); each != json.end(); ++each) {
      if (json.is_object()) {
        append_json_string(text, each.key());
        text += ':';
      }
      append_json(text, *each);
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
  append_json(text, json);
  return text;
}

}  // namespace picket
