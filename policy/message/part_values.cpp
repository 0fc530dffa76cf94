// Where each kind of Part is in a message.

#include <fmt/core.h>

#include <map>

#include "policy/base/percent.hpp"
#include "policy/json/flaws.hpp"
#include "policy/message/gaps.hpp"
#include "policy/message/parts.hpp"

namespace picket {
namespace {

using Found = Result<Value, Gap>;
using From = Part::Source;

constexpr std::size_t most_values = 1000;

/// What has been looked up in a body, by the field's name.
struct Lookups {
  std::map<std::string, std::vector<std::string>, std::less<>> encoded_fields;
  std::map<std::string, Found, std::less<>> json_in_fields;
};

bool is_missing(const Found& found) { return !found && found.error().kind == Gap::Kind::missing; }

template <class String>
Found sole(const std::vector<String>& values, const Part& part) {
  if (values.size() > 1) {
    return gaps::repeated(part);
  }
  return values.empty() ? Found(gaps::missing(part)) : Value(std::string(values.front()));
}

std::vector<std::string> values_in(std::string_view encoded, std::string_view name) {
  std::vector<std::string> values;
  while (!encoded.empty() && values.size() < most_values) {
    const auto [piece, rest] = cut(encoded, '&');
    const std::string_view written = cut(piece, '=').first;
    if (!piece.empty() && (written == name || written.find_first_of("%+") != std::string::npos) &&
        parse_form(piece.substr(0, written.size() + 1)).front().name == name) {
      values.push_back(parse_form(piece).front().value.value_or(""));
    }
    encoded = rest;
  }
  return values;
}

const std::vector<std::string>& encoded_values(const Parts& message, std::string_view name) {
  auto& fields = message.once<Lookups>().encoded_fields;
  const auto found = fields.find(name);
  return (found != fields.end() ? found
                                : fields.emplace(name, values_in(*message.text(), name)).first)
      ->second;
}

Found find_cookie(const Part& part, const Headers& headers) {
  const bool is_set = part.source == From::set_cookie;
  std::vector<std::string_view> values;
  for (const std::string_view line : headers.values(is_set ? "Set-Cookie" : "Cookie")) {
    for (const std::string_view pair : split(is_set ? cut(line, ';').first : line, ';')) {
      if (const auto [name, value] = cut(pair, '='); trim(name) == part.name) {
        values.push_back(trim(value));
      }
    }
  }
  return sole(values, part);
}

/// Whether a body of this type may hold JSON: `curl -d` and others send it under these.
bool may_be_json(std::string_view type) {
  return type.empty() || type == form_type || type == "text/plain" || is_json_type(type);
}

Found find_json(const Part& part, const Parts& message) {
  if (message.json()) {
    return Value(*message.json());
  }
  // A part that may be in a body that cannot be read must not pass for one that is missing.
  const auto text = message.text();
  if (!text) {
    return may_be_json(message.media_type()) ? text.error() : gaps::missing(part);
  }
  // Some parsers take comments, with which a file of source code may start too.
  const bool may_have_comment = may_be_json(message.media_type()) && starts_with_comment(*text);
  return looks_like_json(*text) || may_have_comment ? gaps::unreadable_body(message.json().error())
                                                    : gaps::missing(part);
}

Found find_in_form(const Part& part, const Parts& message) {
  const auto values = message.form_values(part.name);
  return values ? sole(*values, part) : values.error();
}

std::optional<std::string> plain_text_of(const Value& value) {
  const auto* const json = std::get_if<ExactJson>(&value);
  if (json == nullptr) {
    return std::get<std::string>(value);
  }
  return json->kind() == ExactJson::Kind::boolean ? std::string(json->text()) : json->scalar();
}

/// The field's value in one place or the other, which must agree.
Found either(Found one, Found other, const Part& part) {
  if (is_missing(one) || is_missing(other)) {
    return is_missing(one) ? std::move(other) : std::move(one);
  }
  if (!one || !other) {
    return one ? std::move(other) : std::move(one);
  }
  if (const auto text = plain_text_of(*one); !text || text != plain_text_of(*other)) {
    return Gap{Gap::Kind::conflict,
               fmt::format("the request has two different values for the field {}", part.name)};
  }
  return one;
}

/// A body can be both JSON and a form, and which of them the upstream reads is not known.
Found find_in_body(const Part& part, const Parts& message) {
  Found in_json = find_json(part, message);
  if (in_json) {
    const auto member = std::get<ExactJson>(*in_json).member(part.name);
    in_json = member ? Found(Value(*member)) : gaps::missing(part);
  }
  // Rack takes a body with no media type for a form.
  Found in_form = message.media_type().empty() && message.text()
                      ? sole(encoded_values(message, part.name), part)
                      : find_in_form(part, message);
  return either(std::move(in_json), std::move(in_form), part);
}

Found json_in(const Value& value, const Part& part) {
  const auto* const json = std::get_if<ExactJson>(&value);
  if (json != nullptr && json->kind() != ExactJson::Kind::string) {
    return value;
  }
  const std::string_view text = json != nullptr ? json->text() : std::get<std::string>(value);
  auto parsed = ExactJson::parse(text);
  if (parsed) {
    return Value(std::move(*parsed));
  }
  return looks_like_json(text)
             ? Gap{Gap::Kind::doubtful, fmt::format("the field {} cannot be read: {}", part.name,
                                                    parsed.error().message)}
             : gaps::missing(part);
}

Found find_field(const Part& part, const Parts& message, std::string_view query) {
  Found in_body = find_in_body(part, message);
  const bool is_in_body = static_cast<bool>(in_body);
  Found found = either(std::move(in_body), sole(values_in(query, part.name), part), part);
  if (!found || !part.pointer) {
    return found;
  }
  if (!is_in_body) {
    return json_in(*found, part);
  }
  auto& parsed = message.once<Lookups>().json_in_fields;
  if (!parsed.contains(part.name)) {
    parsed.emplace(part.name, json_in(*found, part));
  }
  return parsed.at(part.name);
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

/// Nothing for what a template takes to be missing.
std::optional<std::string> text_for_template(const ExactJson& root, const Part& part,
                                             std::span<const JsonPointer> ignored) {
  const auto value = part.pointer ? root.at(*part.pointer) : root;
  const bool is_in_json = part.source == From::json;
  // Ledgers hold the keys of requests in which {json:...} has found a boolean, and so nothing.
  if (!value || value->kind() == ExactJson::Kind::null ||
      (value->kind() == ExactJson::Kind::boolean && is_in_json && !part.is_optional)) {
    return std::nullopt;
  }
  if (value->kind() < ExactJson::Kind::array) {
    return plain_text_of(*value);
  }
  const JsonPointer inner = part.pointer.value_or(JsonPointer{});
  const JsonPointer base{.text = (is_in_json ? "" : (JsonPointer{} / part.name).text) + inner.text};
  return sha256(value->canonical(relative_to(base, ignored))).hex();
}

}  // namespace

Result<std::vector<std::string>, Gap> Parts::form_values(std::string_view name) const {
  std::vector<std::string> values;
  if (body_.size > 0 && has_doubtful_type()) {
    return gaps::doubtful_type();
  }
  if (!is_form() || body_.size == 0) {
    return values;
  }
  if (media_type() == form_type) {
    if (const auto plain = text(); !plain) {
      return plain.error();
    }
    values = encoded_values(*this, name);
    if (values.size() == most_values) {
      return gaps::repeated({From::form, std::string(name)});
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

Found Parts::find(const Part& part, std::string_view query) const {
  switch (part.source) {
    case From::header:
      return sole(headers_.values(part.name), part);
    case From::query:
      return sole(values_in(query, part.name), part);
    case From::json:
      return find_json(part, *this);
    case From::form:
      return find_in_form(part, *this);
    case From::field:
      return find_field(part, *this, query);
    case From::cookie:
    case From::set_cookie:
      return find_cookie(part, headers_);
    case From::protocol:
      return part.find(part, *this, query);
    case From::body:
      break;
  }
  const auto whole = text();
  return whole ? Found(Value(std::string(*whole))) : whole.error();
}

Result<std::string, Gap> Parts::get(const Part& part, std::string_view query,
                                    std::span<const JsonPointer> ignored) const {
  Found found = find(part, query);
  if (!found && !is_missing(found)) {
    return std::move(found.error());
  }
  if (!found && part.source == From::json && is_json_type(media_type()) && body_.size > 0) {
    return gaps::unreadable_body(json().error());
  }
  std::optional<std::string> value;
  if (auto* const plain = found ? std::get_if<std::string>(&*found) : nullptr) {
    value = std::move(*plain);
  } else if (found) {
    value = text_for_template(std::get<ExactJson>(*found), part, ignored);
  }
  if (part.is_optional || (value && !value->empty())) {
    return std::move(value).value_or("");
  }
  if (!value) {
    return found ? gaps::missing(part) : std::move(found.error());
  }
  return gaps::empty(part);
}

}  // namespace picket
