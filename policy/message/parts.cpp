#include "policy/message/parts.hpp"

#include <fmt/core.h>

#include <array>

#include "policy/message/coding.hpp"

namespace picket {
namespace {

using Text = Result<std::string, Gap>;

/// In the order of Part::Source.
constexpr auto source_names =
    std::to_array<std::string_view>({"header", "query", "json", "form", "field", "cookie"});

Text decoded(const Headers& headers, std::string_view bytes) {
  std::string text;
  const auto error = decode_body(headers, bytes, [&](std::string_view piece) {
    return (text += piece).size() > Body::max_visible ? std::optional(Error{}) : std::nullopt;
  });
  if (!error) {
    return text;
  }
  return text.size() > Body::max_visible ? Gap::of_large_body()
                                         : Gap{Gap::Kind::doubtful, error->message};
}

}  // namespace

bool is_json_type(std::string_view media_type) {
  return media_type == "application/json" || media_type.ends_with("+json");
}

Gap Gap::of_large_body() {
  return {Kind::too_large, fmt::format("the body is over the {} that picket looks into",
                                       format_size(Body::max_visible))};
}

Refusal Gap::refusal(Code code, std::string_view what) const {
  const Code own = kind == Kind::too_large ? Code::body_too_large : Code::bad_request;
  Refusal refusal(kind == Kind::too_large || kind == Kind::conflict ? own : code,
                  fmt::format("{}: {}", what, cause));
  refusal.advice = info(own).advice;
  return refusal;
}

Result<std::optional<Part>> Part::parse(std::string_view text) {
  const auto [kind, rest] = cut(text, ':');
  const auto* const found = std::ranges::find(source_names, kind);
  Part part{static_cast<Source>(found - source_names.begin()), std::string(rest)};
  if (found == source_names.end() || rest.empty() ||
      ((part.source == Source::header || part.source == Source::cookie) && !is_http_token(rest))) {
    return std::nullopt;
  }
  const bool has_inner = part.source == Source::field && rest.find('#') != std::string::npos;
  if (has_inner || part.source == Source::json) {
    auto pointer = JsonPointer::parse(has_inner ? cut(rest, '#').second : rest);
    if (!pointer) {
      return pointer.error();
    }
    part.pointer = std::move(*pointer);
    part.name = has_inner ? cut(rest, '#').first : rest;
  }
  return part.name.empty() ? std::nullopt : std::optional(std::move(part));
}

const std::string& Parts::media_type() const {
  return media_type_ ? *media_type_ : media_type_.emplace(headers_.media_type());
}

bool Parts::has_doubtful_type() const {
  const auto types = headers_.values("Content-Type");
  return std::ranges::any_of(types, [&](std::string_view type) { return type != types.front(); }) ||
         media_type().find_first_of(", \t") != std::string::npos;
}

Result<std::string_view, Gap> Parts::text() const {
  if (!body_.is_visible()) {
    return Gap::of_large_body();
  }
  if (!headers_.is_coded() || body_.size == 0) {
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

}  // namespace picket
