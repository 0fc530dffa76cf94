#include "policy/protocols/s3/bucket.hpp"

#include <algorithm>

#include "policy/base/percent.hpp"
#include "policy/protocols/protocol.hpp"

namespace picket::s3 {
namespace {

bool is_s3(const Route& route) { return route.protocol == &s3_protocol(); }

bool is_same_store(const Route& a, const Route& b) { return a.upstream.url() == b.upstream.url(); }

/// "/bucket" if the Host names one: before the store's own name, or before a label like
/// s3-eu-west-1. An origin's routes are for the paths at its own hosts.
std::string bucket_in_host(const Request& request) {
  const std::string host = host_name(request.head.headers.get("Host").value_or(""));
  const std::string store = host_name(request.route().upstream.authority);
  if (request.route().host != HostRule::preserve || host == store || !request.origin.empty()) {
    return "";
  }
  const std::size_t end =
      host.ends_with('.' + store) ? host.size() - store.size() - 1 : host.rfind(".s3");
  return end == std::string::npos ? "" : '/' + host.substr(0, end);
}

Place deleted_at(std::string_view path, const Request& request, const Routes& routes) {
  return request.place_of("DELETE", Target::of_path(path), routes);
}

/// Whether the store reads the Host cannot be known, so a request stands behind both readings.
void add_if_guarded(Request& request, Place place) {
  const Route& route = *place.route;
  if (place.gap || (is_same_store(route, request.route()) &&
                    (route.is_fenced() || route.access == Access::required))) {
    if (request.other_places.empty()) {
      request.other_places.push_back(request.place);
    }
    request.other_places.push_back(std::move(place));
  }
}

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
  if (own.access > found->access || found->lends() ||
      (is_listed && (own.is_fenced() || own.key == KeyRule::required))) {
    return Refusal(
        Code::bad_request,
        "this delete belongs to two routes whose rules differ; delete the objects one by one");
  }
  place.route = &*found;
  place.captures.clear();
  place.encoded_path.reset();
  return std::nullopt;
}

void add_other_places(Request& request, const Routes& routes) {
  if (!routes.has(is_s3) || request.destination || is_multi_delete(request)) {
    return;
  }
  const std::string& path = request.place.target.decoded;
  const std::string hosted = bucket_in_host(request);
  if (!hosted.empty()) {
    add_if_guarded(request,
                   request.place_of(request.head.method, Target::of_path(hosted + path), routes));
  }
  for (const std::string_view written : request.head.headers.values("x-amz-rename-source")) {
    // It is in the same bucket, which it may name or not.
    const std::string source =
        '/' + percent_decode(cut(written.substr(written.starts_with('/') ? 1 : 0), '?').first);
    for (const std::string& bucket : {path.substr(0, path.find('/', 1)), hosted}) {
      if (!bucket.empty()) {
        add_if_guarded(request,
                       deleted_at(source.starts_with(bucket + '/') ? source : bucket + source,
                                  request, routes));
      }
    }
  }
}

void add_objects(Request& request, std::span<const std::string> objects, const Routes& routes) {
  std::string bucket = request.place.target.canonical;
  bucket += bucket.ends_with('/') ? "" : "/";
  const std::string hosted = bucket_in_host(request);
  for (const std::string& object : objects) {
    request.other_places.push_back(deleted_at(bucket + object, request, routes));
    if (!hosted.empty()) {
      add_if_guarded(request, deleted_at(hosted + bucket + object, request, routes));
    }
  }
}

const Route* route_of_form_upload(const Request& request, const Routes& routes) {
  if (!routes.has(is_s3) || !iequals(request.head.method, "POST") ||
      !icontains(join(request.head.headers.values("Content-Type"), ","), multipart_form_type)) {
    return nullptr;
  }
  const Route& own = request.route();
  const Target& target = request.place.target;
  // Below a bucket it is another API's form, or a step of a multipart upload of such an object.
  if (target.canonical.rfind('/') > 0 &&
      (!is_s3(own) || target.parameter("uploads") || target.parameter("uploadId"))) {
    return nullptr;
  }
  for (const Route& route : routes.listed) {
    if (is_s3(route) && route.is_fenced() && route.mode == Mode::enforce &&
        is_same_store(route, own) && route.path.reaches_under(target.canonical)) {
      return &route;
    }
  }
  return is_s3(own) && own.is_fenced() ? &own : nullptr;
}

}  // namespace picket::s3
