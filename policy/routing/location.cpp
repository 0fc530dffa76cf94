#include "policy/routing/location.hpp"

#include <fmt/core.h>

#include "policy/base/text.hpp"

namespace picket {
namespace {

struct HostAndPort {
  std::string_view host;
  std::optional<std::uint64_t> port;
};

HostAndPort split_authority(std::string_view authority) {
  const std::size_t colon = authority.rfind(':');
  if (colon == std::string_view::npos || authority.ends_with(']')) {
    return {authority};
  }
  return {authority.substr(0, colon), parse_decimal(authority.substr(colon + 1))};
}

/// A server that is given the client's Host may join that name to its own port, as nginx does.
bool is_upstream(std::string_view scheme, std::string_view authority, const Route& route,
                 const Front& front) {
  const bool is_tls = scheme.empty() ? route.upstream.is_tls : iequals(scheme, "https:");
  if (!scheme.empty() && !is_tls && !iequals(scheme, "http:")) {
    return false;
  }
  const auto [host, port] = split_authority(authority);
  const bool has_its_port = port.value_or(is_tls ? 443 : 80) == route.upstream.port;
  if (has_its_port && iequals(host, split_authority(route.upstream.authority).host)) {
    return true;
  }
  // A server that honours Host or X-Forwarded-Host names picket, but with its own base path.
  return (iequals(authority, front.authority) && !authority.empty()) ||
         (route.host == HostRule::preserve && has_its_port &&
          iequals(host, split_authority(front.authority).host));
}

/// What follows the base path, if `path` is inside it.
std::optional<std::string> without_base(std::string_view path, std::string_view base) {
  if (!path.starts_with(base)) {
    return std::nullopt;
  }
  const std::string_view rest = path.substr(base.size());
  if (rest.empty() || rest.starts_with('?') || rest.starts_with('#')) {
    return fmt::format("/{}", rest);
  }
  return rest.starts_with('/') ? std::optional(std::string(rest)) : std::nullopt;
}

/// Without an authority before it, //a would be read as a host.
std::string as_reference(const Front& front, const std::string& path) {
  return fmt::format("{}{}", front.prefix.empty() && path.starts_with("//") ? "/." : front.prefix,
                     path);
}

}  // namespace

std::optional<std::string> to_front(std::string_view location, const Route& route,
                                    const Front& front) {
  const std::string_view base = route.upstream.base_path;
  if (location.starts_with('/') && !location.starts_with("//")) {
    const auto path = without_base(location, base);
    return path ? std::optional(as_reference(front, *path)) : std::nullopt;
  }
  const std::size_t slashes = location.find("//");
  if (slashes == std::string_view::npos) {
    return std::nullopt;
  }
  const std::string_view scheme = location.substr(0, slashes);
  const std::string_view rest = location.substr(slashes + 2);
  const std::string_view authority = rest.substr(0, rest.find_first_of("/?#"));
  const auto path = without_base(rest.substr(authority.size()), base);
  if (!path || !is_upstream(scheme, authority, route, front)) {
    return std::nullopt;
  }
  if (front.authority.empty()) {
    return as_reference(front, *path);
  }
  // A redirect from picket's own name to its https form must stay one.
  const bool keeps_tls = iequals(scheme, "https:") && iequals(authority, front.authority);
  return fmt::format("{}://{}{}{}", keeps_tls ? "https" : front.scheme, front.authority,
                     front.prefix, *path);
}

}  // namespace picket
