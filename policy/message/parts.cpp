#include "policy/message/parts.hpp"

#include <fmt/core.h>

#include "policy/base/percent.hpp"
#include "policy/message/coding.hpp"

namespace picket {
namespace {

using Text = Result<std::string, Gap>;

constexpr std::size_t most_values = 1000;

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

std::vector<std::string> values_in(std::string_view encoded, std::string_view name) {
  std::vector<std::string> values;
  while (!encoded.empty() && values.size() < most_values) {
    const auto [piece, rest] = cut(encoded, '&');
    for (const FormField& field : parse_form(piece)) {
      if (field.name == name) {
        values.push_back(field.value.value_or(""));
      }
    }
    encoded = rest;
  }
  return values;
}

/// Those of `pointers` that lead below `base`, as seen from there.
std::vector<JsonPointer> relative_to(const JsonPointer& base,
                                     std::span<const JsonPointer> pointers) {
  std::vector<JsonPointer> below;
  for (const JsonPointer& pointer : pointers) {
    if (pointer.text.starts_with(base.text + '/')) {
      below.push_back(*JsonPointer::parse(pointer.text.substr(base.text.size())));
    }
  }
  return below;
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
  Refusal refusal(kind == Kind::too_large ? Code::body_too_large : code,
                  fmt::format("{}: {}", what, cause));
  refusal.advice = info(kind == Kind::too_large ? Code::body_too_large : Code::bad_request).advice;
  return refusal;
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
  if (!json_) {
    const auto plain = text();
    json_.emplace(plain ? ExactJson::parse(*plain) : Error{plain.error().cause});
  }
  return known(json_);
}

const Result<std::vector<FormPart>, Gap>& Parts::form_parts() const {
  if (form_parts_) {
    return *form_parts_;
  }
  const auto plain = text();
  if (!plain) {
    return form_parts_.emplace(plain.error());
  }
  auto parts = parse_multipart(headers_, *plain);
  if (!parts) {
    return form_parts_.emplace(
        Gap{Gap::Kind::doubtful, "the multipart body cannot be read: " + parts.error().message});
  }
  return form_parts_.emplace(std::move(*parts));
}

Result<std::vector<std::string>, Gap> Parts::form_values(std::string_view name) const {
  std::vector<std::string> values;
  if (!is_form() || body_.size == 0) {
    return values;
  }
  if (media_type() == form_type) {
    const auto plain = text();
    if (!plain) {
      return plain.error();
    }
    values = values_in(*plain, name);
    if (values.size() == most_values) {
      return sole(values, "form field", name).error();
    }
    return values;
  }
  if (!form_parts()) {
    return form_parts().error();
  }
  for (const FormPart& part : *form_parts()) {
    if (part.name == name) {
      values.emplace_back(part.content);
    }
  }
  return values;
}

Text Parts::get(const Part& part, std::string_view query,
                std::span<const JsonPointer> ignored) const {
  if (part.source == Part::Source::form) {
    const auto values = form_values(part.name);
    return values ? sole(*values, "form field", part.name) : values.error();
  }
  if (part.source == Part::Source::query) {
    return sole(values_in(query, part.name), "query parameter", part.name);
  }
  return part.source == Part::Source::json ? from_json(part.pointer, ignored)
                                           : sole(headers_.values(part.name), "header", part.name);
}

Text Parts::from_json(const JsonPointer& pointer, std::span<const JsonPointer> ignored) const {
  std::vector<std::string> values;
  if (!json()) {
    // `curl -d` and others send JSON under any media type, so each body is tried. A part that may
    // be in one that cannot be read must not pass for one that is missing.
    const std::string& type = media_type();
    const auto plain = text();
    const bool may_be_json =
        plain ? plain->substr(std::min(plain->find_first_not_of(" \t\r\n"), plain->size()))
                    .starts_with('{')
              : type.empty() || type == form_type || type == "text/plain";
    if (may_be_json || (is_json_type(type) && body_.size > 0)) {
      return plain ? Gap{Gap::Kind::doubtful, "the body cannot be read: " + json().error().message}
                   : plain.error();
    }
  } else if (const auto value = json()->at(pointer);
             value && value->kind() >= ExactJson::Kind::number) {
    const auto scalar = value->scalar();
    values.push_back(scalar ? *scalar
                            : sha256(value->canonical(relative_to(pointer, ignored))).hex());
  }
  return sole(values, "body's value at", pointer.text);
}

}  // namespace picket
