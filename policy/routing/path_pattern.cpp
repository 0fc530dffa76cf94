#include "policy/routing/path_pattern.hpp"

#include <fmt/core.h>

#include "policy/base/percent.hpp"
#include "policy/base/text.hpp"

namespace picket {

Result<PathPattern::Segment> PathPattern::parse_segment(std::string_view text) {
  if (text.find_first_of("{}") == std::string_view::npos) {
    std::string literal = percent_decode(text);
    if (literal == "." || literal == ".." || literal.find('/') != std::string::npos ||
        text.find_first_of("?#") != std::string_view::npos) {
      return Error{
          fmt::format("{} can never match: a route sees the decoded path, without dot "
                      "segments or a query",
                      quote(text))};
    }
    if (trim(text) != text || printable(text) != text ||
        text.find("\u00a0") != std::string_view::npos ||
        text.find("\u200b") != std::string_view::npos) {
      return Error{
          fmt::format("{} has a space at its end, or a character that cannot be seen; "
                      "percent-encode it if it is meant",
                      quote(text))};
    }
    // How other routers, printf and regular expressions write a capture.
    if (text.find_first_of("*<>\\|^") != std::string_view::npos || text.starts_with(':') ||
        text.ends_with('$') ||
        (text.starts_with('[') && text.find(']') != std::string_view::npos) ||
        is_one_of(text, std::to_array<std::string_view>({"%s", "%d", "...", ".+", "(.+)"}))) {
      return Error{
          fmt::format("{} is no wildcard: write {{name}} for one segment, {{name...}} for "
                      "the rest, or percent-encode what is meant literally",
                      quote(text))};
    }
    return Segment{Kind::literal, std::move(literal)};
  }
  std::string_view name = text.substr(1, text.size() - 2);
  const Kind kind = name.ends_with("...") ? Kind::rest : Kind::one;
  name.remove_suffix(kind == Kind::rest ? 3 : 0);
  if (!text.starts_with('{') || !text.ends_with('}') || !is_http_token(name)) {
    return Error{fmt::format(
        "{} is no capture: a capture is a whole segment, {{name}} or {{name...}}", quote(text))};
  }
  if (name == "fence" || name == "path") {
    return Error{
        fmt::format("a capture cannot be called {0}: templates have their own {{{0}}}", name)};
  }
  return Segment{kind, std::string(name)};
}

Result<PathPattern> PathPattern::parse(std::string_view text) {
  if (!text.starts_with('/')) {
    return Error{fmt::format("{} must start with /", quote(text))};
  }
  PathPattern pattern;
  pattern.text_ = text;
  for (const std::string_view piece : split(text, '/')) {
    if (piece.empty()) {
      continue;
    }
    auto segment = parse_segment(piece);
    if (!segment) {
      return segment.error();
    }
    if (!pattern.segments_.empty() && pattern.segments_.back().kind == Kind::rest) {
      return Error{fmt::format("{{{}...}} must come last", pattern.segments_.back().text)};
    }
    if (segment->kind != Kind::literal && pattern.captures(segment->text)) {
      return Error{fmt::format("{{{}}} is captured twice", segment->text)};
    }
    pattern.segments_.push_back(std::move(*segment));
  }
  return pattern;
}

std::optional<Captures> PathPattern::match(std::string_view path, bool is_encoded) const {
  const auto decoded = [&](std::string_view text) {
    return is_encoded ? percent_decode(text) : std::string(text);
  };
  Captures found;
  std::string_view left = path.substr(1);
  for (const Segment& segment : segments_) {
    if (segment.kind == Kind::rest) {
      found.emplace_back(segment.text, decoded(left));
      return found;
    }
    const auto [piece, rest] = cut(left, '/');
    if (piece.empty() ||
        (segment.kind == Kind::literal &&
         !(is_encoded ? iequals(decoded(piece), segment.text) : iequals(piece, segment.text)))) {
      return std::nullopt;
    }
    if (segment.kind == Kind::one) {
      found.emplace_back(segment.text, decoded(piece));
    }
    left = rest;
  }
  return left.empty() ? std::optional(std::move(found)) : std::nullopt;
}

std::string_view PathPattern::slice(std::string_view path, std::string_view capture) const {
  std::string_view left = path.substr(1);
  for (const Segment& segment : segments_) {
    const auto [piece, rest] = cut(left, '/');
    if (segment.kind != Kind::literal && segment.text == capture) {
      return segment.kind == Kind::rest ? left : piece;
    }
    left = rest;
  }
  return {};
}

bool PathPattern::reaches_under(std::string_view path) const {
  std::string_view left = path.substr(1);
  for (const Segment& segment : segments_) {
    if (left.empty() || segment.kind == Kind::rest) {
      return true;
    }
    const auto [piece, rest] = cut(left, '/');
    if (segment.kind == Kind::literal && !iequals(piece, segment.text)) {
      return false;
    }
    left = rest;
  }
  return left.empty();
}

bool PathPattern::covers(const PathPattern& other) const {
  for (std::size_t index = 0; index < segments_.size(); ++index) {
    const Segment& own = segments_[index];
    if (own.kind == Kind::rest) {
      return true;
    }
    const Segment* const its = index < other.segments_.size() ? &other.segments_[index] : nullptr;
    if (its == nullptr || its->kind > own.kind ||
        (own.kind == Kind::literal && !iequals(own.text, its->text))) {
      return false;
    }
  }
  return segments_.size() == other.segments_.size();
}

bool PathPattern::captures(std::string_view name) const {
  return std::ranges::any_of(segments_, [&](const Segment& segment) {
    return segment.kind != Kind::literal && segment.text == name;
  });
}

}  // namespace picket
