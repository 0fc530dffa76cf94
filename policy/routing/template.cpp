#include "policy/routing/template.hpp"

#include <fmt/core.h>

#include <array>

#include "policy/base/text.hpp"

namespace picket {
namespace {

using Source = Template::Source;

constexpr auto lookups = std::to_array<std::pair<std::string_view, Source>>({
    {"header", Source::header},
    {"query", Source::query},
    {"json", Source::json},
    {"form", Source::form},
});

Result<Template::Part> parse_part(std::string_view inside) {
  if (inside == "path" || inside == "fence") {
    return Template::Part{inside == "path" ? Source::path : Source::fence, std::string(inside)};
  }
  if (is_http_token(inside)) {
    return Template::Part{
        Source::capture,
        std::string(inside.substr(0, inside.size() - (inside.ends_with("...") ? 3 : 0)))};
  }
  const auto [kind, argument] = cut(inside, ':');
  for (const auto& [name, source] : lookups) {
    if (kind != name || argument.empty() ||
        (source == Source::header && !is_http_token(argument))) {
      continue;
    }
    auto pointer = JsonPointer::parse(source == Source::json ? argument : "");
    if (!pointer) {
      return pointer.error();
    }
    return Template::Part{source, std::string(argument), std::move(*pointer)};
  }
  return Error{
      fmt::format("{{{}}} is none of {{capture}}, {{path}}, {{fence}}, {{header:Name}}, "
                  "{{query:name}}, {{json:/pointer}} and {{form:name}}",
                  printable(inside))};
}

}  // namespace

Result<Template> Template::parse(std::string_view text) {
  Template parsed{.text = std::string(text)};
  while (!text.empty()) {
    if (text.starts_with("{{") || text.starts_with("}}")) {
      parsed.parts.push_back({Source::text, std::string(text.substr(0, 1))});
      text.remove_prefix(2);
      continue;
    }
    if (const std::string_view literal = text.substr(0, text.find_first_of("{}"));
        !literal.empty()) {
      parsed.parts.push_back({Source::text, std::string(literal)});
      text.remove_prefix(literal.size());
      continue;
    }
    const std::size_t end = text.find('}');
    if (end == 0 || end == std::string_view::npos) {
      return Error{fmt::format("{} has an unmatched brace; write {{{{ or }}}} for a literal one",
                               quote(parsed.text))};
    }
    auto part = parse_part(text.substr(1, end - 1));
    if (!part) {
      return part.error();
    }
    parsed.parts.push_back(std::move(*part));
    text.remove_prefix(end + 1);
  }
  return parsed;
}

bool Template::uses(Source source) const {
  return std::ranges::count(parts, source, &Part::source) > 0;
}

bool Template::uses_header(std::string_view name) const {
  return std::ranges::any_of(parts, [&](const Part& part) {
    return part.source == Source::header && iequals(part.argument, name);
  });
}

std::optional<std::string_view> Template::sole_header() const {
  if (parts.size() != 1 || parts.front().source != Source::header) {
    return std::nullopt;
  }
  return parts.front().argument;
}

}  // namespace picket
