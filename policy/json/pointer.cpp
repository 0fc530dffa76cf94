#include "policy/json/pointer.hpp"

#include "policy/base/text.hpp"

namespace picket {

Result<JsonPointer> JsonPointer::parse(std::string_view text) {
  if (!text.empty() && text.front() != '/') {
    return Error{quote(text) + " is not a JSON pointer: it must start with /"};
  }
  JsonPointer pointer{.text = std::string(text)};
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view pair = text.substr(at, 2);
    if (text[at] == '/') {
      pointer.steps.emplace_back();
    } else if (text[at] != '~') {
      pointer.steps.back() += text[at];
    } else if (pair == "~0" || pair == "~1") {
      pointer.steps.back() += text[++at] == '0' ? '~' : '/';
    } else {
      return Error{quote(text) + " is not a JSON pointer: write ~0 for ~, and ~1 for /"};
    }
  }
  return pointer;
}

JsonPointer JsonPointer::operator/(std::string_view step) const {
  JsonPointer child = *this;
  child.steps.emplace_back(step);
  child.text += '/';
  for (const char c : step) {
    if (c == '~' || c == '/') {
      child.text += c == '~' ? "~0" : "~1";
    } else {
      child.text += c;
    }
  }
  return child;
}

}  // namespace picket
