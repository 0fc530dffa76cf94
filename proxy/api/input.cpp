#include "proxy/api/input.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "policy/base/percent.hpp"
#include "policy/base/text.hpp"

namespace picket::api {

Input Input::of_body(std::string_view body) {
  Input input;
  const auto json = ExactJson::parse(body.empty() ? "{}" : body);
  if (!json) {
    input.problem_ = "the body cannot be read: " + json.error().message;
  } else if (json->kind() != ExactJson::Kind::object) {
    input.problem_ = "the body must be a JSON object";
  } else {
    input.object_ = *json;
  }
  return input;
}

Input Input::of_query(std::string_view query) {
  Input bad;
  std::vector<std::string> seen;
  JsonWriter json;
  json.begin_object();
  for (const auto& [name, value] : parse_form(query)) {
    if (!is_utf8(name) || !is_utf8(value.value_or(""))) {
      bad.fail(name, "is not UTF-8");
    } else if (std::ranges::count(seen, name) > 0 || seen.size() > 64) {
      bad.fail(name, "is repeated, or one field too many");
    } else {
      seen.push_back(name);
      json.member(name, value.value_or(""));
    }
  }
  return bad.problem_ ? bad : of_body(json.end_object().take());
}

std::optional<ExactJson> Input::take(std::string_view field) {
  read_.emplace_back(field);
  auto value = object_ ? object_->member(field) : std::nullopt;
  return value && value->kind() != ExactJson::Kind::null ? value : std::nullopt;
}

void Input::fail(std::string_view field, std::string_view problem) {
  if (!problem_) {
    problem_ = fmt::format("the field {} {}", quote(path_ + std::string(field)), problem);
  }
}

void Input::require(std::initializer_list<std::string_view> needed) {
  for (const std::string_view field : needed) {
    if (!take(field)) {
      fail(field, "is missing");
    }
  }
}

std::optional<std::string> Input::text(std::string_view field, std::size_t most_bytes) {
  const auto value = take(field);
  if (!value) {
    return std::nullopt;
  }
  if (value->kind() != ExactJson::Kind::string || value->text().size() > most_bytes) {
    fail(field, fmt::format("must be a string of at most {} bytes", most_bytes));
    return std::nullopt;
  }
  return std::string(value->text());
}

std::optional<std::string> Input::name(std::string_view field, std::size_t most_bytes) {
  auto value = text(field, most_bytes);
  if (!value) {
    return std::nullopt;
  }
  if (const auto parsed = FenceName::parse(*value); !parsed) {
    fail(field, "is bad: " + parsed.error().message);
    return std::nullopt;
  }
  return value;
}

std::optional<FenceName> Input::fence(std::string_view field) {
  auto value = name(field, FenceName::max_bytes);
  return value ? std::optional(FenceName{std::move(*value)}) : std::nullopt;
}

std::optional<std::int64_t> Input::integer(std::string_view field, std::int64_t least,
                                           std::int64_t most) {
  const auto value = take(field);
  if (!value) {
    return std::nullopt;
  }
  const auto number = parse_decimal(value->scalar().value_or(""));
  if (!number || std::cmp_less(*number, least) || std::cmp_greater(*number, most)) {
    fail(field, fmt::format("must be a whole number from {} to {}", least, most));
    return std::nullopt;
  }
  return static_cast<std::int64_t>(*number);
}

std::optional<Token> Input::token(std::string_view field, Token least) {
  const auto value = integer(field, number(least), std::numeric_limits<std::int64_t>::max());
  return value ? std::optional(Token{*value}) : std::nullopt;
}

std::optional<Duration> Input::milliseconds(std::string_view field, Duration least, Duration most) {
  const auto value = integer(field, least.count(), most.count());
  return value ? std::optional(Duration(*value)) : std::nullopt;
}

std::optional<std::string> Input::json(std::string_view field) {
  const auto value = take(field);
  return value ? std::optional(value->dump()) : std::nullopt;
}

std::optional<Input> Input::object(std::string_view field) {
  const auto value = take(field);
  if (!value) {
    return std::nullopt;
  }
  constexpr std::size_t most_fields = 256;
  if (value->kind() != ExactJson::Kind::object || value->children().size() > most_fields) {
    fail(field, fmt::format("must be an object of at most {} members", most_fields));
    return std::nullopt;
  }
  Input inner;
  inner.object_ = value;
  inner.path_ = fmt::format("{}{}.", path_, field);
  return inner;
}

void Input::absorb(const Input& inner) {
  if (const auto refusal = inner.problem(); refusal && !problem_) {
    problem_ = refusal->cause;
  }
}

std::vector<std::string> Input::fields() const {
  std::vector<std::string> names;
  for (const ExactJson& member : object_ ? object_->children() : std::vector<ExactJson>()) {
    names.emplace_back(member.name());
  }
  return names;
}

std::optional<Refusal> Input::problem() const {
  for (const std::string& field : fields()) {
    if (std::ranges::count(read_, field) == 0) {
      return Refusal(Code::bad_request,
                     fmt::format("this call has no field {}", quote(path_ + field)));
    }
  }
  return problem_ ? std::optional(Refusal(Code::bad_request, *problem_)) : std::nullopt;
}

}  // namespace picket::api
