#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/message/parts.hpp"
#include "policy/names.hpp"

namespace picket {

struct Place;

/// Text with parts of a request in it, such as order/{id} or {header:X-Tenant}.
struct Template {
  enum class Source : std::uint8_t { text, capture, path, fence, part };

  struct Piece {
    Source source;
    std::string argument;  // the text itself, or the capture's name
    Part part{};           // for Source::part

    /// Reads what stands between a template's braces. Nothing if it has none of their forms.
    static Result<std::optional<Piece>> parse(std::string_view name);

    bool uses_header(std::string_view name) const;
  };

  /// What the pieces are taken from.
  struct Input {
    const Parts& request;
    const Place& place;
    const FenceName* fence = nullptr;
    bool percent_encodes = false;  // for a URL, in which values must stay data
  };

  std::string text;
  std::vector<Piece> pieces;

  /// {{ and }} stand for braces.
  static Result<Template> parse(std::string_view text);

  Result<std::string, Gap> expand(const Input& input) const;
  static Result<std::string, Gap> value_of(const Piece& piece, const Input& input);

  /// Whether it takes the same from both of these places of one route.
  bool is_same_at(const Place& one, const Place& other) const;

  bool is_constant() const;
  /// The length of what it gives if all its parts are empty.
  std::size_t literal_bytes() const;
  bool uses_body() const;
  bool uses_header(std::string_view name) const;

  /// The header's name, if the template is one header and nothing else.
  std::optional<std::string_view> sole_header() const;
};

}  // namespace picket
