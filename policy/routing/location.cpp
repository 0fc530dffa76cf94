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

/// RFC 6265, section 5.1.3.
bool is_in_domain(std::string_view host, std::string_view domain) {
  domain.remove_prefix(domain.starts_with('.') ? 1 : 0);
  return iends_with(host, domain) &&
         (host.size() == domain.size() || host[host.size() - domain.size() - 1] == '.');
}

/// What a cookie's attribute becomes, if it changes. An empty one is left out.
std::optional<std::string> attribute_to_front(std::string_view attribute, const Route& route,
                                              const Front& front) {
  const std::string_view name = trim(cut(attribute, '=').first);
  const std::string_view value = trim(cut(attribute, '=').second);
  if (iequals(name, "Domain")) {
    // The client would refuse the cookie. Without a Domain it is for picket's own name.
    const bool is_foreign = is_in_domain(route.upstream.host, value) &&
                            !is_in_domain(split_authority(front.authority).host, value);
    return is_foreign ? std::optional<std::string>("") : std::nullopt;
  }
  const std::string_view base = route.upstream.base_path;
  if (!iequals(name, "Path") || !value.starts_with('/') || value == "/" ||
      (base.empty() && front.prefix.empty())) {
    return std::nullopt;
  }
  // One for the whole upstream takes no prefix, so that it outlasts the token.
  if (without_base(base, value.substr(0, value.size() - (value.ends_with('/') ? 1 : 0)))) {
    return " Path=/";
  }
  const auto path = without_base(value, base);
  return path ? std::optional(fmt::format(" Path={}{}", front.prefix, *path)) : std::nullopt;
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

std::optional<std::string> url_to_front(std::string_view url, const Route& route,
                                        const Front& front) {
  const std::size_t slashes = url.find("//");
  if (slashes == std::string_view::npos ||
      url.find_first_of("/?#", slashes + 2) != std::string_view::npos) {
    return to_front(url, route, front);
  }
  const std::string_view authority = url.substr(slashes + 2);
  if (front.authority.empty() || iequals(authority, front.authority) ||
      !is_upstream(url.substr(0, slashes), authority, route, front)) {
    return std::nullopt;
  }
  return fmt::format("{}://{}", front.scheme, front.authority);
}

std::optional<std::string> cookie_to_front(std::string_view cookie, const Route& route,
                                           const Front& front) {
  std::optional<std::string> changed;
  for (std::size_t at = cookie.find(';'); at != std::string_view::npos;
       at = cookie.find(';', at + 1)) {
    const std::string_view attribute = cut(cookie.substr(at + 1), ';').first;
    const auto other = attribute_to_front(attribute, route, front);
    if (other && !changed) {
      changed.emplace(cookie.substr(0, at));
    }
    if (changed && other != "") {
      changed->append(1, ';').append(other ? std::string_view(*other) : attribute);
    }
  }
  return changed;
}

}  // namespace picket
