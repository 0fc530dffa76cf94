#pragma once

#include <fmt/core.h>

#include "policy/message/parts.hpp"

/// The usual reasons why a part has no value, in the words that refusals use.
namespace picket::gaps {

/// How messages speak of the part.
inline std::string noun_for(const Part& part) {
  constexpr auto nouns = std::to_array<std::string_view>(
      {"header", "query parameter", "body's value at", "form field", "field", "cookie", "cookie"});
  const auto index = static_cast<std::size_t>(part.source);
  return fmt::format(
      "the {} {}{}", index < nouns.size() ? nouns[index] : "part", part.name,
      part.source == Part::Source::field && part.pointer ? '#' + part.pointer->text : "");
}

inline Gap missing(const Part& part) {
  return {Gap::Kind::missing, noun_for(part) + " is missing"};
}
inline Gap empty(const Part& part) { return {Gap::Kind::empty, noun_for(part) + " is empty"}; }
inline Gap repeated(const Part& part) {
  return {Gap::Kind::doubtful, noun_for(part) + " is repeated"};
}

inline Gap unreadable_body(const Error& error) {
  return {Gap::Kind::doubtful, "the body cannot be read: " + error.message};
}

inline Gap doubtful_type() {
  return {Gap::Kind::doubtful, "the Content-Type is repeated, or is not one media type"};
}

}  // namespace picket::gaps
