#include "policy/message/parts.hpp"

#include <fmt/core.h>

#include "policy/base/percent.hpp"
#include "policy/message/coding.hpp"

namespace picket {
namespace {

using Text = Result<std::string, Gap>;

constexpr auto sources = std::to_array<std::string_view>({"header", "query", "json", "form"});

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

Gap too_large() {
  return {Gap::Kind::too_large, fmt::format("the body is over the {} that picket looks into",
                                            format_size(Body::max_visible))};
}

Text decoded(const Headers& headers, std::string_view bytes) {
  std::string text;
  const auto error = decode_body(headers, bytes, [&](std::string_view piece) {
    return (text += piece).size() > Body::max_visible ? std::optional(Error{}) : std::nullopt;
  });
  if (!error) {
    return text;
  }
  return text.size() > Body::max_visible ? too_large() : Gap{Gap::Kind::doubtful, error->message};
}

}  // namespace

bool is_json_type(std::string_view media_type) {
  return media_type == "application/json" || media_type.ends_with("+json");
}

Refusal Gap::refusal(Code code, std::string_view what) const {
  return {kind == Kind::too_large ? Code::body_too_large : code,
          fmt::format("{} cannot be built: {}", what, cause)};
}

Result<std::optional<Part>> Part::parse(std::string_view text) {
  const auto [kind, name] = cut(text, ':');
  const auto* const found = std::ranges::find(sources, kind);
  const auto source = static_cast<Source>(found - sources.begin());
  if (found == sources.end() || name.empty() ||
      (source == Source::header && !is_http_token(name))) {
    return std::nullopt;
  }
  auto pointer = JsonPointer::parse(source == Source::json ? name : "");
  if (!pointer) {
    return pointer.error();
  }
  return Part{source, std::string(name), std::move(*pointer)};
}

const std::string& Parts::media_type() const {
  return media_type_ ? *media_type_ : media_type_.emplace(headers_.media_type());
}

Result<std::string_view, Gap> Parts::text() const {
  if (!body_.is_visible()) {
    return too_large();
  }
  if (!headers_.is_coded()) {
    return body_.bytes;
  }
  const Text& text = decoded_ ? *decoded_ : decoded_.emplace(decoded(headers_, body_.bytes));
  return text ? Result<std::string_view, Gap>(*text) : text.error();
}

const Result<ExactJson>& Parts::json() const {
  return json_ ? *json_ : json_.emplace(ExactJson::parse(body_.is_visible() ? body_.bytes : ""));
}

Text Parts::get(const Part& part, std::string_view query) const {
  if (part.is_in_body()) {
    return part.source == Part::Source::json ? from_json(part.pointer) : from_form(part.name);
  }
  return part.source == Part::Source::query ? from_fields(query, "query parameter", part.name)
                                            : sole(headers_.values(part.name), "header", part.name);
}

/// A part that may be in the body, out of sight, must not pass for one that is missing.
std::optional<Gap> Parts::check_readable() const {
  if (!body_.is_visible()) {
    return too_large();
  }
  if (headers_.is_coded()) {
    return Gap{Gap::Kind::doubtful, "the body has a Content-Encoding"};
  }
  return std::nullopt;
}

Text Parts::from_json(const JsonPointer& pointer) const {
  // `curl -d` and others send JSON under any media type, so each body is tried.
  const std::string& type = media_type();
  const std::string_view bytes = body_.bytes;
  const bool may_be_json =
      body_.is_visible() ? bytes.substr(std::min(bytes.find_first_not_of(" \t\r\n"), bytes.size()))
                               .starts_with('{')
                         : type.empty() || type == form_type || type == "text/plain";
  if (!json() && (may_be_json || (is_json_type(type) && body_.size > 0))) {
    return check_readable().value_or(
        Gap{Gap::Kind::doubtful, "the body cannot be read: " + json().error().message});
  }
  std::vector<std::string> values;
  if (const auto value = json() ? json()->at(pointer) : std::nullopt) {
    if (auto text = value->scalar()) {
      values.push_back(std::move(*text));
    }
  }
  return sole(values, "body's string or number at", pointer.text);
}

Text Parts::from_form(std::string_view name) const {
  if (media_type() == "multipart/form-data") {
    return Gap{Gap::Kind::doubtful, "picket reads URL-encoded forms only, not multipart ones"};
  }
  const bool is_form = media_type() == form_type;
  if (auto gap = is_form ? check_readable() : std::nullopt) {
    return *gap;
  }
  return from_fields(is_form ? body_.bytes : "", "form field", name);
}

}  // namespace picket
