#include "policy/protocols/webdav.hpp"

#include <fmt/core.h>

namespace picket {
namespace {

constexpr std::string_view header = "Destination";

bool is_relative(std::string_view reference) {
  return !reference.starts_with('/') && cut(reference, '/').first.find(':') == std::string::npos;
}

/// A route that lists only the method with the same effect still guards its path.
Place locate(const Routes& routes, std::initializer_list<std::string_view> methods,
             const Target& target) {
  Place place;
  for (const std::string_view method : methods) {
    place = routes.locate(method, target);
    if (place.route != &routes.defaults) {
      break;
    }
  }
  return place;
}

}  // namespace

Checked<std::optional<Target>> read_destination(const RequestHead& head, const Target& source,
                                                bool token_in_path) {
  const bool is_transfer = iequals(head.method, "MOVE") || iequals(head.method, "COPY");
  const auto reference = is_transfer ? head.headers.get(header) : std::nullopt;
  if (!reference) {
    return std::nullopt;
  }
  const std::string_view folder = source.raw_path().substr(0, source.raw_path().rfind('/') + 1);
  auto target =
      Target::parse(fmt::format("{}{}", is_relative(*reference) ? folder : "", *reference));
  if (!target || head.headers.count(header) > 1) {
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

std::vector<Place> places_of_transfer(const Request& request, const Routes& routes) {
  const std::string& method = request.head.method;
  std::vector<Place> places;
  if (iequals(method, "MOVE")) {
    places.push_back(locate(routes, {method, "DELETE", "PUT"}, request.place.target));
  }
  places.push_back(locate(routes, {method, "PUT"}, known(request.destination)));
  return places;
}

std::optional<std::string> upstream_destination(const Request& request) {
  if (!request.destination) {
    return std::nullopt;
  }
  // The path is always the one that was routed and fenced. Only another server's name stays.
  const Upstream& upstream = request.route().upstream;
  const Headers& headers = request.head.headers;
  const std::string& authority = request.destination->authority;
  const std::string path = upstream.base_path + request.destination->as_sent;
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

}  // namespace picket
