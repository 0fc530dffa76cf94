#include "policy/routing/template.hpp"

#include <fmt/core.h>

#include "policy/base/percent.hpp"
#include "policy/base/text.hpp"
#include "policy/protocols/protocol.hpp"
#include "policy/routing/route.hpp"

namespace picket {
namespace {

using Source = Template::Source;

Result<std::optional<Part>> parse_part(std::string_view name) {
  auto part = Part::parse(name);
  for (const Protocol* const each : protocols()) {
    if (part && !part->has_value()) {
      part = each->parse_part(name);
    }
  }
  return part;
}

/// A value as it stands in a URL, where it must stay data.
std::string in_url(const Template::Piece& piece, std::string_view value, const Place& place) {
  const bool is_path = piece.source == Source::path || piece.source == Source::capture;
  if (!is_path || !place.encoded_path ||
      (piece.source == Source::capture && !place.route->path.captures(piece.argument))) {
    return percent_encode(value, is_path ? "/" : "");
  }
  return piece.source == Source::path
             ? *place.encoded_path
             : std::string(place.route->path.slice(*place.encoded_path, piece.argument));
}

bool is_header(const Template::Piece& piece) {
  return piece.source == Source::part && piece.part.source == Part::Source::header;
}

}  // namespace

Result<std::optional<Template::Piece>> Template::Piece::parse(std::string_view name) {
  if (name == "path" || name == "fence") {
    return Piece{name == "path" ? Source::path : Source::fence, std::string(name)};
  }
  if (is_http_token(name)) {
    return Piece{Source::capture,
                 std::string(name.substr(0, name.size() - (name.ends_with("...") ? 3 : 0)))};
  }
  const bool is_optional = name.starts_with('?');
  auto parsed = parse_part(name.substr(is_optional ? 1 : 0));
  if (!parsed) {
    return parsed.error();
  }
  if (!parsed->has_value()) {
    return std::nullopt;
  }
  known(*parsed).is_optional = is_optional;
  return Piece{Source::part, "", std::move(known(*parsed))};
}

bool Template::Piece::uses_header(std::string_view name) const {
  return source == Source::part &&
         (part.source == Part::Source::cookie ? iequals(name, "Cookie")
                                              : is_header(*this) && iequals(part.name, name));
}

Result<std::string, Gap> Template::value_of(const Piece& piece, const Input& input) {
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
    const std::string_view name = text.substr(1, end - 1);
    auto piece = Piece::parse(name);
    if (!piece) {
      return piece.error();
    }
    if (!piece->has_value()) {
      return Error{fmt::format(
          "{{{}}} is none of {{capture}}, {{path}}, {{fence}}, {{header:Name}}, {{query:name}}, "
          "{{json:/pointer}}, {{form:name}}, {{field:name}}, {{cookie:name}} and a protocol's "
          "parts",
          printable(name))};
    }
    parsed.pieces.push_back(std::move(known(*piece)));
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
    expanded += input.percent_encodes && piece.source != Source::text
                    ? in_url(piece, *value, input.place)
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

std::size_t Template::literal_bytes() const {
  std::size_t bytes = 0;
  for (const Piece& piece : pieces) {
    bytes += piece.source == Source::text ? piece.argument.size() : 0;
  }
  return bytes;
}

bool Template::uses_body() const {
  return std::ranges::any_of(pieces, [](const Piece& piece) { return piece.part.is_in_body(); });
}

bool Template::uses_header(std::string_view name) const {
  return std::ranges::any_of(pieces, [&](const Piece& piece) { return piece.uses_header(name); });
}

std::optional<std::string_view> Template::sole_header() const {
  if (pieces.size() != 1 || !is_header(pieces.front()) || pieces.front().part.is_optional) {
    return std::nullopt;
  }
  return pieces.front().part.name;
}

}  // namespace picket
