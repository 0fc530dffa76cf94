#include "policy/protocols/webdav.hpp"

#include <fmt/core.h>

#include "policy/routing/named_host.hpp"
#include "policy/routing/overrides.hpp"

namespace picket::webdav {
namespace {

constexpr std::string_view header = "Destination";

bool is_relative(std::string_view reference) {
  return !reference.starts_with('/') && cut(reference, '/').first.find(':') == std::string::npos;
}

/// A route that lists only the method with the same effect still guards its path.
Place place_of(const Request& request, const Routes& routes,
               std::initializer_list<std::string_view> methods, const Target& target) {
  Place place;
  for (const std::string_view method : methods) {
    place = request.place_of(method, target, routes);
    if (place.route != &routes.defaults) {
      break;
    }
  }
  return place;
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

/// A route that requires tokens below this folder, if the folder has no listed route of its own.
const Route* guarded_below(const Place& folder, const Routes& routes) {
  const auto plain = folder.is_verbatim ? std::nullopt : folder.target.without_parameters();
  const auto is_above = [](const Route& route, std::string_view path) {
    return route.path.reaches_under(path) && !route.path.match(path);
  };
  const auto found = std::ranges::find_if(routes.listed, [&](const Route& route) {
    return route.mode == Mode::enforce &&
           (route.token == TokenRule::required || route.token == TokenRule::claim) &&
           route.upstream.url() == folder.route->upstream.url() &&
           (is_above(route, folder.target.canonical) ||
            (plain && is_above(route, plain->canonical)));
  });
  return folder.route == &routes.defaults && found != routes.listed.end() ? &*found : nullptr;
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
    request.other_places.push_back(
        place_of(request, routes, {method, "DELETE", "PUT"}, request.place.target));
  }
  request.other_places.push_back(
      place_of(request, routes, {method, "PUT"}, request.destination.emplace(*target)));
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
      return Refusal(
          Code::bad_request,
          fmt::format("this would remove a folder with all that is fenced under {}; remove those "
                      "paths under their tokens, or give the folder a route of its own",
                      quote(route->name())));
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
