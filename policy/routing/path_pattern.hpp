#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "policy/base/result.hpp"

namespace picket {

/// Names and values. The names point into the pattern.
using Captures = std::vector<std::pair<std::string_view, std::string>>;

/// A route's path, such as /orders/{id}/{rest...}.
class PathPattern {
 public:
  static Result<PathPattern> parse(std::string_view text);

  /// `path` starts with a slash. It is decoded, unless `is_encoded`.
  std::optional<Captures> match(std::string_view path, bool is_encoded = false) const;

  /// What a capture takes from a path that matches, as it is written there.
  std::string_view slice(std::string_view path, std::string_view capture) const;

  /// Whether it matches the canonical `path`, or anything under it.
  bool reaches_under(std::string_view path) const;
  /// Whether it matches all that `other` does.
  bool covers(const PathPattern& other) const;

  bool captures(std::string_view name) const;
  const std::string& text() const { return text_; }

 private:
  enum class Kind : std::uint8_t { literal, one, rest };

  struct Segment {
    Kind kind;
    std::string text;  // the literal, or the capture's name
  };

  static Result<Segment> parse_segment(std::string_view text);

  std::string text_;
  std::vector<Segment> segments_;
};

}  // namespace picket
