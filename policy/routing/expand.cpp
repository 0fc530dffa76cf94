#include "policy/routing/expand.hpp"

#include <fmt/core.h>

#include "policy/base/percent.hpp"
#include "policy/base/units.hpp"

namespace picket {
namespace {

using Source = Template::Source;
using Text = Result<std::string, Gap>;

template <class String>
Text sole(const std::vector<String>& values, std::string_view noun, std::string_view name) {
  if (values.empty()) {
    return Gap{Gap::Kind::missing, fmt::format("the {} {} is missing", noun, name)};
  }
  if (values.size() > 1 || values.front().empty()) {
    return Gap{Gap::Kind::doubtful, fmt::format("the {} {} is {}", noun, name,
                                                values.size() > 1 ? "repeated" : "empty")};
  }
  return std::string(values.front());
}

Text from_fields(std::string_view encoded, std::string_view noun, std::string_view name) {
  std::vector<std::string> values;
  while (!encoded.empty() && values.size() < 2) {
    const auto [piece, rest] = cut(encoded, '&');
    for (const FormField& field : parse_form(piece)) {
      if (field.name == name) {
        values.push_back(field.value.value_or(""));
      }
    }
    encoded = rest;
  }
  return sole(values, noun, name);
}

/// A part that may be in the body, out of sight, must not pass for one that is missing.
std::optional<Gap> check_readable(const Request& request) {
  if (!request.body.is_visible()) {
    return Gap{Gap::Kind::too_large, fmt::format("the body is over the {} that picket looks into",
                                                 format_size(RequestBody::max_visible))};
  }
  if (request.head.headers.is_coded()) {
    return Gap{Gap::Kind::doubtful, "the body has a Content-Encoding"};
  }
  return std::nullopt;
}

Text from_json(const Request& request, const JsonPointer& pointer) {
  // `curl -d` and others send JSON under any media type, so each body is tried.
  const std::string media_type = request.head.headers.media_type();
  const std::string_view bytes = request.body.bytes();
  const bool may_be_json =
      request.body.is_visible()
          ? bytes.substr(std::min(bytes.find_first_not_of(" \t\r\n"), bytes.size()))
                .starts_with('{')
          : media_type.empty() || media_type == form_type || media_type == "text/plain";
  const bool claims_json = may_be_json || (is_json_type(media_type) && request.body.size() > 0);
  const Result<ExactJson>& json = request.body.json();
  if (!json && claims_json) {
    return check_readable(request).value_or(
        Gap{Gap::Kind::doubtful, "the body cannot be read: " + json.error().message});
  }
  std::vector<std::string> values;
  if (const auto value = json ? json->at(pointer) : std::nullopt) {
    if (auto text = value->scalar()) {
      values.push_back(std::move(*text));
    }
  }
  return sole(values, "body's string or number at", pointer.text);
}

Text from_form(const Request& request, std::string_view name) {
  if (request.head.headers.media_type() == "multipart/form-data") {
    return Gap{Gap::Kind::doubtful, "picket reads URL-encoded forms only, not multipart ones"};
  }
  const bool is_form = request.head.headers.media_type() == form_type;
  if (auto gap = is_form ? check_readable(request) : std::nullopt) {
    return *gap;
  }
  return from_fields(is_form ? request.body.bytes() : "", "form field", name);
}

Text value_of(const Template::Part& part, const TemplateInput& input) {
  switch (part.source) {
    case Source::text:
      return part.argument;
    case Source::path:
      return std::string(input.place.path());
    case Source::header:
      return sole(input.request.head.headers.values(part.argument), "header", part.argument);
    case Source::query:
      return from_fields(input.place.target.query(), "query parameter", part.argument);
    case Source::json:
      return from_json(input.request, part.pointer);
    case Source::form:
      return from_form(input.request, part.argument);
    case Source::fence:
      if (input.fence != nullptr) {
        return input.fence->text;
      }
      break;
    case Source::capture:
      for (const auto& [name, value] : input.place.captures) {
        if (name == part.argument) {
          return value;
        }
      }
      break;
  }
  return Gap{Gap::Kind::missing, fmt::format("the request has no {{{}}}", part.argument)};
}

}  // namespace

Refusal Gap::refusal(Code code, std::string_view what) const {
  return {kind == Kind::too_large ? Code::body_too_large : code,
          fmt::format("{} cannot be built: {}", what, cause)};
}

Text expand(const Template& pattern, const TemplateInput& input) {
  std::string text;
  for (const Template::Part& part : pattern.parts) {
    const Text value = value_of(part, input);
    if (!value) {
      return value;
    }
    if (input.percent_encodes && part.source != Source::text) {
      text += percent_encode(
          *value, part.source == Source::path || part.source == Source::capture ? "/" : "");
    } else {
      text += *value;
    }
  }
  return text;
}

}  // namespace picket
