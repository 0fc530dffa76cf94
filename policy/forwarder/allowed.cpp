#include "policy/forwarder/allowed.hpp"

#include <array>
#include <limits>

#include "policy/base/text.hpp"
#include "policy/base/wildcard.hpp"

namespace picket {

Result<AllowedHosts> AllowedHosts::parse(std::string_view text) {
  const std::string lower = lowercase(trim(text));
  const bool is_ipv6 = lower.starts_with('[');
  const std::size_t colon = lower.find(':', is_ipv6 ? lower.find(']') : 0);
  std::string_view name = std::string_view(lower).substr(0, colon);
  const std::string port = colon == std::string::npos ? "" : lower.substr(colon + 1);
  const bool is_bracketed = is_ipv6 && name.ends_with(']');
  name = is_bracketed ? name.substr(1, name.size() - 2) : name;

  const std::string_view letters =
      is_bracketed ? "abcdef0123456789:.*" : "abcdefghijklmnopqrstuvwxyz0123456789-_.*";
  const std::uint64_t number = parse_decimal(port).value_or(0);
  const bool is_port = number > 0 && number <= std::numeric_limits<std::uint16_t>::max();
  const bool is_port_pattern = port.find('*') != std::string::npos &&
                               port.find_first_not_of("0123456789*") == std::string::npos;
  if (name.empty() || name.starts_with('.') ||
      name.find_first_not_of(letters) != std::string_view::npos ||
      (colon != std::string::npos && !is_port && !is_port_pattern)) {
    return Error{quote(text) +
                 " is not one host like api.example.com, *.example.com or localhost:11434, with "
                 "no scheme and no path"};
  }
  AllowedHosts allowed;
  allowed.name_ = HostPort::of(name, 0).name;
  allowed.port_ = is_port ? std::to_string(number) : port;
  return allowed;
}

bool AllowedHosts::has(const HostPort& server) const {
  const auto matches = [&](std::string_view name) { return matches_wildcards(name_, name); };
  const bool has_port = port_.empty() ? server.port == 80 || server.port == 443
                                      : matches_wildcards(port_, std::to_string(server.port));
  return has_port && (matches(server.name) ||
                      (server.is_loopback() && (matches("127.0.0.1") || matches("::1"))));
}

std::vector<std::uint16_t> AllowedHosts::ports() const {
  if (const auto number = parse_decimal(port_)) {
    return {static_cast<std::uint16_t>(*number)};
  }
  return {80, 443};
}

}  // namespace picket
