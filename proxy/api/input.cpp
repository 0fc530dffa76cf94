#include "proxy/api/input.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <limits>

#include "policy/base/percent.hpp"
#include "policy/base/text.hpp"

namespace picket::api {

Input Input::of_object(const ExactJson& object, std::string path) {
  Input input;
  input.path_ = std::move(path);
  for (const ExactJson& member : object.children()) {
    input.fields_.push_back(
        {std::string(member.name()), member.kind(), std::string(member.text()), member});
  }
  return input;
}

Input Input::of_body(std::string_view body) {
  const auto json = ExactJson::parse(body.empty() ? "{}" : body);
  if (json && json->kind() == ExactJson::Kind::object) {
    return of_object(*json, "");
  }
  Input bad;
  bad.problem_ =
      json ? "the body must be a JSON object" : "the body cannot be read: " + json.error().message;
  return bad;
}

Input Input::of_query(std::string_view query) {
  Input input;
  for (const auto& [name, value] : parse_form(query)) {
    const bool is_text = is_utf8(name) && is_utf8(value.value_or(""));
    if (!is_text || input.take(name) != nullptr || input.fields_.size() > 64) {
      Input bad;
      bad.fail(name, is_text ? "is repeated, or one field too many" : "is not UTF-8");
      return bad;
    }
    input.fields_.push_back({.name = name, .text = value.value_or("")});
  }
  return input;
}

const Input::Field* Input::take(std::string_view field) {
  const auto found = std::ranges::find(fields_, field, &Field::name);
  if (found == fields_.end()) {
    return nullptr;
  }
  found->is_read = true;
  return found->kind == ExactJson::Kind::null ? nullptr : &*found;
}

void Input::fail(std::string_view field, std::string_view problem) {
  if (!problem_) {
    problem_ = fmt::format("the field {} {}", quote(path_ + std::string(field)), problem);
  }
}

void Input::ignore_empty(std::initializer_list<std::string_view> filters) {
  for (Field& field : fields_) {
    if (field.kind == ExactJson::Kind::string && field.text.empty() &&
        std::ranges::count(filters, field.name) > 0) {
      field.kind = ExactJson::Kind::null;
    }
  }
}

void Input::require(std::initializer_list<std::string_view> needed) {
  for (const std::string_view field : needed) {
    if (take(field) == nullptr) {
      fail(field, "is missing");
    }
  }
}

std::optional<std::string> Input::text(std::string_view field, std::size_t most_bytes) {
  const Field* const value = take(field);
  if (value == nullptr) {
    return std::nullopt;
  }
  if (value->kind != ExactJson::Kind::string || value->text.size() > most_bytes) {
    fail(field, fmt::format("must be a string of at most {} bytes", most_bytes));
    return std::nullopt;
  }
  return value->text;
}

std::optional<std::string> Input::name(std::string_view field, std::size_t most_bytes) {
  auto value = text(field, most_bytes);
  if (const auto parsed = FenceName::parse(value.value_or("")); value && !parsed) {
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
  const Field* const value = take(field);
  if (value == nullptr) {
    return std::nullopt;
  }
  const std::string text = value->json ? value->json->scalar().value_or("") : value->text;
  const bool is_negative = text.starts_with('-');
  const auto digits = parse_decimal(std::string_view(text).substr(is_negative ? 1 : 0));
  const bool fits = digits && std::in_range<std::int64_t>(*digits);
  const std::int64_t number =
      fits ? static_cast<std::int64_t>(*digits) * (is_negative ? -1 : 1) : 0;
  if (!fits || number < least || number > most) {
    fail(field, fmt::format("must be a whole number from {} to {}", least, most));
    return std::nullopt;
  }
  return number;
}

std::optional<Token> Input::token(std::string_view field, Token least) {
  const auto value = integer(field, number(least), std::numeric_limits<std::int64_t>::max());
  return value ? std::optional(Token{*value}) : std::nullopt;
}

std::optional<Duration> Input::milliseconds(std::string_view field, Duration least, Duration most) {
  const auto value = integer(field, least.count(), most.count());
  return value ? std::optional(Duration(*value)) : std::nullopt;
}

std::optional<bool> Input::boolean(std::string_view field) {
  const Field* const value = take(field);
  if (value != nullptr && value->kind != ExactJson::Kind::boolean) {
    fail(field, "must be true or false");
    return std::nullopt;
  }
  return value != nullptr ? std::optional(value->text == "true") : std::nullopt;
}

Period Input::period() {
  ignore_empty({"since", "until"});
  Period period;
  for (const auto& [field, time] :
       {std::pair("since", &period.since), std::pair("until", &period.until)}) {
    const Field* const value = take(field);
    if (const auto parsed = value != nullptr ? parse_time(value->text) : std::nullopt) {
      *time = *parsed;
    } else if (value != nullptr) {
      fail(field, "must be a time like 2030-01-02T03:04:05Z or 2030-01-02T04:04:05+01:00" +
                      std::string(value->json ? "" : ", with %2B for + in a URL"));
    }
  }
  return period;
}

std::optional<std::string> Input::json(std::string_view field) {
  const Field* const value = take(field);
  return value != nullptr ? std::optional(known(value->json).dump()) : std::nullopt;
}

std::optional<Input> Input::object(std::string_view field) {
  const Field* const value = take(field);
  if (value == nullptr) {
    return std::nullopt;
  }
  constexpr std::size_t most_fields = 256;
  if (value->kind != ExactJson::Kind::object ||
      known(value->json).children().size() > most_fields) {
    fail(field, fmt::format("must be an object of at most {} members", most_fields));
    return std::nullopt;
  }
  return of_object(known(value->json), fmt::format("{}{}.", path_, field));
}

std::vector<OperationId> Input::operations(std::string_view field, std::size_t most) {
  const Field* const value = take(field);
  std::vector<OperationId> ids;
  const auto is_unfit = [&](const ExactJson& element) {
    const auto id = parse_operation_id(element.text());
    ids.push_back(id.value_or(OperationId::none));
    return !id || ids.size() > most;
  };
  if (value != nullptr &&
      (value->kind != ExactJson::Kind::array || known(value->json).has_child(is_unfit))) {
    fail(field, fmt::format(R"(must be an array of at most {} ids, like "op_7")", most));
  }
  return ids;
}

std::vector<Input> Input::objects(std::string_view field, std::size_t most) {
  const Field* const value = take(field);
  std::vector<Input> inner;
  const auto is_unfit = [&](const ExactJson& element) {
    if (element.kind() != ExactJson::Kind::object || inner.size() == most) {
      return true;
    }
    inner.push_back(of_object(element, fmt::format("{}{}[{}].", path_, field, inner.size())));
    return false;
  };
  if (value != nullptr &&
      (value->kind != ExactJson::Kind::array || known(value->json).has_child(is_unfit))) {
    fail(field, fmt::format("must be an array of at most {} objects", most));
    inner.clear();
  }
  return inner;
}

void Input::absorb(const Input& inner) {
  if (const auto refusal = inner.problem(); refusal && !problem_) {
    problem_ = refusal->cause;
  }
}

std::vector<std::string> Input::fields() const {
  std::vector<std::string> names;
  std::ranges::transform(fields_, std::back_inserter(names), &Field::name);
  return names;
}

std::optional<Refusal> Input::problem() const {
  if (const auto unread = std::ranges::find(fields_, false, &Field::is_read);
      unread != fields_.end()) {
    return Refusal(Code::bad_request, "this call has no field " + quote(path_ + unread->name));
  }
  return problem_ ? std::optional(Refusal(Code::bad_request, *problem_)) : std::nullopt;
}

}  // namespace picket::api
