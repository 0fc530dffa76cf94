#include "policy/routing/template.hpp"

#include <fmt/core.h>

#include <array>

#include "policy/base/percent.hpp"
#include "policy/base/text.hpp"
#include "policy/routing/route.hpp"

namespace picket {
namespace {

using Source = Template::Source;

Result<Template::Piece> parse_piece(std::string_view inside) {
  if (inside == "path" || inside == "fence") {
    return Template::Piece{inside == "path" ? Source::path : Source::fence, std::string(inside)};
  }
  if (is_http_token(inside)) {
    return Template::Piece{
        Source::capture,
        std::string(inside.substr(0, inside.size() - (inside.ends_with("...") ? 3 : 0)))};
  }
  auto part = Part::parse(inside);
  if (!part) {
    return part.error();
  }
  if (part->has_value()) {
    return Template::Piece{Source::part, "", std::move(known(*part))};
  }
  return Error{
      fmt::format("{{{}}} is none of {{capture}}, {{path}}, {{fence}}, {{header:Name}}, "
                  "{{query:name}}, {{json:/pointer}} and {{form:name}}",
                  printable(inside))};
}

Result<std::string, Gap> value_of(const Template::Piece& piece, const Template::Input& input) {
  if (piece.source == Source::part) {
    return input.request.get(piece.part, input.place.target.query(),
                             input.place.route->ignore_fields);
  }
  if (piece.source == Source::text || piece.source == Source::path) {
    return std::string(piece.source == Source::text ? piece.argument : input.place.path());
  }
  if (piece.source == Source::fence && input.fence != nullptr) {
    return input.fence->text;
  }
  for (const auto& [name, value] : input.place.captures) {
    if (name == piece.argument) {
      return value;
    }
  }
  return Gap{Gap::Kind::missing, fmt::format("the request has no {{{}}}", piece.argument)};
}

bool is_header(const Template::Piece& piece) {
  return piece.source == Source::part && piece.part.source == Part::Source::header;
}

}  // namespace

Result<Template> Template::parse(std::string_view text) {
  Template parsed{.text = std::string(text)};
  while (!text.empty()) {
    if (text.starts_with("{{") || text.starts_with("}}")) {
      parsed.pieces.push_back({Source::text, std::string(text.substr(0, 1))});
      text.remove_prefix(2);
      continue;
    }
    if (const std::string_view literal = text.substr(0, text.find_first_of("{}"));
        !literal.empty()) {
      parsed.pieces.push_back({Source::text, std::string(literal)});
      text.remove_prefix(literal.size());
      continue;
    }
    const std::size_t end = text.find('}');
    if (end == 0 || end == std::string_view::npos) {
      return Error{fmt::format("{} has an unmatched brace; write {{{{ or }}}} for a literal one",
                               quote(parsed.text))};
    }
    auto piece = parse_piece(text.substr(1, end - 1));
    if (!piece) {
      return piece.error();
    }
    parsed.pieces.push_back(std::move(*piece));
    text.remove_prefix(end + 1);
  }
  return parsed;
}

Result<std::string, Gap> Template::expand(const Input& input) const {
  std::string expanded;
  for (const Piece& piece : pieces) {
    auto value = value_of(piece, input);
    if (!value) {
      return value;
    }
    const bool is_path = piece.source == Source::path || piece.source == Source::capture;
    expanded += input.percent_encodes && piece.source != Source::text
                    ? percent_encode(*value, is_path ? "/" : "")
                    : std::move(*value);
  }
  return expanded;
}

bool Template::is_same_at(const Place& one, const Place& other) const {
  const Headers none;
  const Parts parts(none);
  return std::ranges::all_of(pieces, [&](const Piece& piece) {
    return (piece.source != Source::path && piece.source != Source::capture) ||
           *value_of(piece, {parts, one}) == *value_of(piece, {parts, other});
  });
}

bool Template::is_constant() const {
  return std::ranges::count(pieces, Source::text, &Piece::source) == std::ssize(pieces);
}

bool Template::uses_body() const {
  return std::ranges::any_of(pieces, [](const Piece& piece) { return piece.part.is_in_body(); });
}

bool Template::uses_header(std::string_view name) const {
  return std::ranges::any_of(pieces, [&](const Piece& piece) {
    return is_header(piece) && iequals(piece.part.name, name);
  });
}

std::optional<std::string_view> Template::sole_header() const {
  if (pieces.size() != 1 || !is_header(pieces.front())) {
    return std::nullopt;
  }
  return pieces.front().part.name;
}

}  // namespace picket
