#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "policy/base/result.hpp"

namespace picket {

/// A request target, in each of the forms that the rules need.
struct Target {
  std::string authority;  // of an absolute-form target; else empty
  std::string as_sent;    // path and query, untouched: what the upstream gets
  std::string decoded;    // the path, percent-decoded
  std::string canonical;  // and with dot segments resolved and spare slashes dropped

  /// The path is like /a//../b, which is /b to some servers and /a/b to others.
  bool is_ambiguous = false;

  /// A ".." climbs above the root, and so would leave an upstream's base path.
  bool escapes_root = false;

  /// Accepts the origin form, the absolute form and "*".
  static Result<Target> parse(std::string_view text);

  /// The target whose decoded path is `path`.
  static Target of_path(std::string_view path);

  /// The canonical path of a server that keeps %2F inside its segment, with % and / still encoded
  /// there. Nothing if it has no %2F.
  std::optional<std::string> with_encoded_slashes() const;

  /// What is left for a server that drops each segment's ;parameters, and takes \ for /. Nothing if
  /// it has neither.
  std::optional<Target> without_parameters() const;

  /// Whether any server could find a "." or a ".." in the path, however it is spelled.
  bool has_dot_segment() const;

  std::string_view raw_path() const;
  std::string_view query() const;
  /// The decoded value of the first query field with this name, in any letter case.
  std::optional<std::string> parameter(std::string_view name) const;
};

/// Its host in lower case, without the port or a final dot.
std::string host_name(std::string_view authority);

/// Whether `text` holds only characters that a host and a port can have.
bool is_authority(std::string_view text);

}  // namespace picket
