#include "policy/protocols/s3/bucket.hpp"

#include <algorithm>

#include "policy/protocols/protocol.hpp"

namespace picket::s3 {
namespace {

bool is_s3(const Route& route) { return route.protocol == &s3_protocol(); }

bool is_same_store(const Route& a, const Route& b) { return a.upstream.url() == b.upstream.url(); }

}  // namespace

bool is_multi_delete(const Request& request) {
  return iequals(request.head.method, "POST") &&
         request.place.target.parameter("delete").has_value();
}

std::optional<Refusal> route_multi_delete(Request& request, const Routes& routes) {
  Place& place = request.place;
  const Route& own = *place.route;
  if (is_s3(own) || !routes.has(is_s3) || !is_multi_delete(request)) {
    return std::nullopt;
  }
  const auto found = std::ranges::find_if(routes.listed, [&](const Route& route) {
    return is_s3(route) && route.path.reaches_under(place.target.canonical) &&
           (is_same_store(route, own) || &own == &routes.defaults);
  });
  if (found == routes.listed.end()) {
    return std::nullopt;
  }
  const bool is_listed = &own != &routes.defaults;
  if (own.access > found->access ||
      (is_listed && (own.is_fenced() || own.key == KeyRule::required))) {
    return Refusal(
        Code::bad_request,
        "this delete belongs to two routes whose rules differ; delete the objects one by one");
  }
  place.route = &*found;
  place.captures.clear();
  return std::nullopt;
}

std::optional<Refusal> check_form_upload(const Request& request, const Routes& routes) {
  if (!routes.has(is_s3) || !iequals(request.head.method, "POST") ||
      request.head.headers.media_type() != "multipart/form-data") {
    return std::nullopt;
  }
  const Route& own = request.route();
  const Target& target = request.place.target;
  // Below a bucket it is another API's form, or a step of a multipart upload of such an object.
  if (target.canonical.rfind('/') > 0 &&
      (!is_s3(own) || target.parameter("uploads") || target.parameter("uploadId"))) {
    return std::nullopt;
  }
  const auto guards_objects = [&](const Route& route) {
    return is_s3(route) && route.is_fenced() &&
           (&route == &own || (route.mode == Mode::enforce && is_same_store(route, own) &&
                               route.path.reaches_under(target.canonical)));
  };
  if (guards_objects(own) || std::ranges::any_of(routes.listed, guards_objects)) {
    return Refusal(Code::bad_request, "a form upload cannot be fenced; PUT the object instead");
  }
  return std::nullopt;
}

}  // namespace picket::s3
