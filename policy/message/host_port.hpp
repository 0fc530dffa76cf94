#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace picket {

/// A server as a URL names it, in a form in which two names of one server are equal: in lower case,
/// without a final dot, with its port, and with "localhost" for each of loopback's usual names.
struct HostPort {
  std::string name;
  std::uint16_t port = 0;

  /// `name` has no brackets.
  static HostPort of(std::string_view name, std::uint16_t port);
  /// Reads HOST or HOST:PORT, as in a Host header.
  static std::optional<HostPort> of_authority(std::string_view authority, bool is_tls);
  /// The server of an http:// or https:// URL.
  static std::optional<HostPort> of_url(std::string_view url);

  bool is_loopback() const { return name == "localhost"; }
  bool operator==(const HostPort&) const = default;
};

}  // namespace picket
