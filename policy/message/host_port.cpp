#include "policy/message/host_port.hpp"

#include <array>
#include <limits>

#include "policy/base/text.hpp"
#include "policy/message/target.hpp"

namespace picket {

HostPort HostPort::of(std::string_view name, std::uint16_t port) {
  // A connection to a wildcard address reaches this machine. 127.0.0.2 can be another server.
  constexpr auto loopback_names =
      std::to_array<std::string_view>({"127.0.0.1", "::1", "::ffff:127.0.0.1", "0.0.0.0", "::"});
  name.remove_suffix(name.ends_with('.') ? 1 : 0);
  return {is_one_of(name, loopback_names) ? "localhost" : lowercase(name), port};
}

std::optional<HostPort> HostPort::of_authority(std::string_view authority, bool is_tls) {
  auto [name, port] = cut(authority, ':');
  if (authority.starts_with('[')) {
    const auto [inside, rest] = cut(authority.substr(1), ']');
    if (!authority.ends_with(']') && !rest.starts_with(':')) {
      return std::nullopt;
    }
    name = inside;
    port = rest.substr(rest.starts_with(':') ? 1 : 0);
  }
  const std::uint64_t usual_port = is_tls ? 443 : 80;
  const std::optional<std::uint64_t> number = port.empty() ? usual_port : parse_decimal(port);
  if (name.empty() || !is_authority(authority) || !number ||
      *number > std::numeric_limits<std::uint16_t>::max()) {
    return std::nullopt;
  }
  return of(name, static_cast<std::uint16_t>(*number));
}

std::optional<HostPort> HostPort::of_url(std::string_view url) {
  const bool is_tls = istarts_with(url, "https://");
  if (!is_tls && !istarts_with(url, "http://")) {
    return std::nullopt;
  }
  url.remove_prefix(url.find('/') + 2);
  return of_authority(url.substr(0, url.find_first_of("/?#")), is_tls);
}

}  // namespace picket
