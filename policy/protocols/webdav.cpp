#include "policy/protocols/webdav.hpp"

#include <fmt/core.h>

#include "policy/routing/folders.hpp"
#include "policy/routing/named_host.hpp"
#include "policy/routing/overrides.hpp"

namespace picket::webdav {
namespace {

constexpr std::string_view header = "Destination";

bool is_relative(std::string_view reference) {
  return !reference.starts_with('/') && cut(reference, '/').first.find(':') == std::string::npos;
}

/// A route that lists only a method with the same effect still guards its path, unless one that
/// serves an earlier of `methods` comes before it.
void add_places(Request& request, const Routes& routes,
                std::initializer_list<std::string_view> methods, const Target& target) {
  const Route* earliest = nullptr;
  for (const std::string_view method : methods) {
    Place place = request.place_of(method, target, routes);
    if (place.route != &routes.defaults && (earliest == nullptr || place.route < earliest)) {
      earliest = place.route;
      request.other_places.push_back(std::move(place));
    }
  }
  if (earliest == nullptr) {
    request.other_places.push_back(request.place_of("PUT", target, routes));
  }
}

bool is_transfer(std::string_view method) {
  return iequals(method, "MOVE") || iequals(method, "COPY");
}

/// Without any /_picket/ prefix.
Checked<Target> read_destination(const RequestHead& head, const Target& source,
                                 bool token_in_path) {
  const std::string_view reference = head.headers.get(header).value_or("");
  const std::string_view folder = source.raw_path().substr(0, source.raw_path().rfind('/') + 1);
  auto target = Target::parse(fmt::format("{}{}", is_relative(reference) ? folder : "", reference));
  if (!target || head.headers.repeats(header)) {
    return Refusal(Code::bad_request, "the Destination header must be one path or one http URL");
  }
  if (const auto prefix = token_in_path ? take_path_prefix(*target) : std::nullopt; !prefix) {
    return prefix.error();
  }
  // Checked last, as the source's folder or what follows a prefix may start so too.
  if (target->authority.empty() && target->as_sent.starts_with("//")) {
    return Refusal(Code::bad_request, "the Destination's path starts with //, as a host would");
  }
  return std::move(*target);
}

/// The destination as the routes of the request see it.
Checked<Target> routed_destination(const Request& request, const Routes& routes) {
  auto target = read_destination(request.head, request.place.target, routes.token_in_path);
  if (!target) {
    return target;
  }
  if (const auto& origin = request.route().origin;
      origin && !target->authority.empty() &&
      HostPort::of_authority(target->authority, origin->is_tls()) !=
          HostPort::of_url(request.origin)) {
    return Refusal(Code::bad_request, "the Destination is on another host than the request");
  }
  if (request.base.empty() || is_relative(request.head.headers.get(header).value_or(""))) {
    return target;
  }
  auto rest = below_base(*target, request.base);
  if (!rest || rest->as_sent.starts_with("//")) {
    return Refusal(Code::bad_request, "the Destination is outside the upstream's base path");
  }
  return std::move(*rest);
}

std::string upstream_destination(const Request& request, const Target& destination) {
  // The path is always the one that was routed and fenced. Only another server's name stays.
  const Upstream& upstream = request.route().upstream;
  const Headers& headers = request.head.headers;
  const std::string& authority = destination.authority;
  const std::string path = upstream.base_path + destination.as_sent;
  if (authority.empty()) {
    return path;
  }
  if (!iequals(authority, headers.get("Host").value_or("")) &&
      !iequals(authority, headers.get("X-Forwarded-Host").value_or(""))) {
    return fmt::format("{}://{}{}", cut(headers.get(header).value_or(""), ':').first, authority,
                       path);
  }
  return fmt::format("{}://{}{}", upstream.is_tls ? "https" : "http",
                     request.route().host == HostRule::preserve ? authority : upstream.authority,
                     path);
}

}  // namespace

std::optional<Refusal> locate(Request& request, const Routes& routes) {
  const std::string& method = request.head.method;
  if (!is_transfer(method) || !request.head.headers.has(header)) {
    return std::nullopt;
  }
  const auto target = routed_destination(request, routes);
  if (!target) {
    return target.error();
  }
  // A COPY leaves its source as it is.
  if (iequals(method, "MOVE")) {
    add_places(request, routes, {method, "DELETE", "PUT"}, request.place.target);
  }
  add_places(request, routes, {method, "PUT"}, request.destination.emplace(*target));
  return std::nullopt;
}

std::optional<Refusal> check(const Request& request, const Routes& routes) {
  if (!is_write(request.head.method)) {
    return std::nullopt;
  }
  std::vector<std::string> methods = method_overrides(request);
  if (std::ranges::any_of(methods, is_transfer)) {
    return Refusal(Code::bad_request, "a MOVE or a COPY must be sent as such, not as an override");
  }
  // A transfer removes what was at its destination.
  const auto removes = [](std::string_view method) {
    return iequals(method, "DELETE") || is_transfer(method);
  };
  if (!removes(request.head.method) && std::ranges::none_of(methods, removes)) {
    return std::nullopt;
  }
  for (const Place& place : request.places()) {
    if (const Route* const route = guarded_below(place, routes)) {
      return refuse_removal_of(*route);
    }
  }
  return std::nullopt;
}

void adjust(const Request& request, Headers& forwarded) {
  if (request.destination) {
    forwarded.set(header, upstream_destination(request, *request.destination));
  }
}

}  // namespace picket::webdav
