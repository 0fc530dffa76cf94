#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/base/result.hpp"
#include "policy/json/pointer.hpp"

namespace picket {

/// Text with parts of a request in it, such as order/{id} or {header:X-Tenant}. See expand.hpp.
struct Template {
  enum class Source : std::uint8_t { text, capture, path, fence, header, query, json, form };

  struct Part {
    Source source;
    std::string argument;  // the text itself, or what to look up
    JsonPointer pointer;   // for Source::json
  };

  std::string text;
  std::vector<Part> parts;

  /// {{ and }} stand for braces.
  static Result<Template> parse(std::string_view text);

  bool uses(Source source) const;
  bool uses_body() const { return uses(Source::json) || uses(Source::form); }
  bool uses_header(std::string_view name) const;

  /// The header's name, if the template is one header and nothing else.
  std::optional<std::string_view> sole_header() const;
};

}  // namespace picket
