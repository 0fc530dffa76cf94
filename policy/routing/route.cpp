#include "policy/routing/route.hpp"

#include "policy/base/text.hpp"

namespace picket {
namespace {

void capture_label(Place& place) {
  if (const auto& origin = place.route->origin; origin && !origin->capture().empty()) {
    place.captures.emplace_back(origin->capture(), origin->label(place.target.authority));
  }
}

/// `ask` says whether a route's condition holds at a place.
template <class Ask>
Place first_match(const Routes& routes, std::string_view method, Target&& target, Ask ask) {
  Place place{std::move(target)};
  const bool may_keep_slashes =
      !routes.listed.empty() || routes.defaults.encoded_slash == EncodedSlash::data;
  const auto encoded = may_keep_slashes ? place.target.with_encoded_slashes() : std::nullopt;
  for (const Route& route : routes.listed) {
    if (!route.serves(method) || !place.try_path(route, encoded)) {
      continue;
    }
    if (!route.when) {
      return place;
    }
    if (Result<bool, Gap> holds = ask(place); !holds || *holds) {
      place.gap = holds ? std::nullopt : std::optional(std::move(holds.error()));
      return place;
    }
    place.captures.clear();
    place.encoded_path.reset();
  }
  place.route = &routes.defaults;
  capture_label(place);
  place.is_verbatim = routes.defaults.has_verbatim_paths;
  if (encoded && routes.defaults.encoded_slash == EncodedSlash::data) {
    place.encoded_path = encoded;
  }
  return place;
}

template <class Ask>
Place find_place(const Routes& routes, std::string_view method, Target&& target, Ask ask) {
  Place place = first_match(routes, method, std::move(target), ask);
  if (auto plain = place.is_verbatim ? std::nullopt : place.target.without_parameters()) {
    const Place other = first_match(routes, method, std::move(*plain), ask);
    const auto is_same = [&](const Template* each) { return each->is_same_at(place, other); };
    place.has_other_reading =
        other.route != place.route || !std::ranges::all_of(place.route->templates(), is_same);
    place.target.escapes_root = place.target.escapes_root || other.target.escapes_root;
    place.gap = place.gap ? place.gap : other.gap;
  }
  return place;
}

Gap untold() { return {Gap::Kind::doubtful, "a route has a condition"}; }

}  // namespace

bool Route::serves(std::string_view method) const {
  // Some servers take "put" for PUT, so no spelling of a method may escape its route.
  return methods.empty() || std::ranges::any_of(methods, [&](const std::string& each) {
           return iequals(each, method);
         });
}

std::string Route::key_scheme() const {
  if (key == KeyRule::off) {
    return "none";
  }
  std::string scheme = key_from ? key_from->text : "";
  for (const std::string_view other : {key_from ? "" : key_member, transient_key_header}) {
    scheme.append(other.empty() ? "" : ", else ").append(other);
  }
  if (!key_from && (scope || !scheme.empty())) {
    scheme.insert(0, "{header:Idempotency-Key}");
  }
  return scope ? scheme + " within " + scope->text : scheme;
}

std::string_view Route::name() const {
  if (!path.text().empty()) {
    return path.text();
  }
  return origin ? origin->text() : std::string_view("defaults");
}

bool Route::captures(std::string_view capture) const {
  return path.captures(capture) || (origin && !capture.empty() && origin->capture() == capture);
}

std::vector<const Template*> Route::templates() const {
  std::vector<const Template*> all;
  for (const std::optional<Template>* each : {&fence, &key_from, &scope, &credential, &step}) {
    if (each->has_value()) {
      all.push_back(&**each);
    }
  }
  if (probe) {
    all.push_back(&probe->get);
    for (const ProbeRule::Match& each : probe->match) {
      all.push_back(&each.value);
    }
  }
  return all;
}

bool Route::uses_body() const {
  return (fence || key_from || scope || credential || step || probe) &&
         std::ranges::any_of(templates(), &Template::uses_body);
}

bool Place::try_path(const Route& candidate, const std::optional<std::string>& encoded) {
  const PathPattern& pattern = candidate.path;
  const bool may_split = !encoded || candidate.encoded_slash != EncodedSlash::data;
  // A route with verbatim paths takes the canonical one as well, or //a/b would slip past it.
  auto found =
      may_split && candidate.has_verbatim_paths ? pattern.match(target.decoded) : std::nullopt;
  is_verbatim = found.has_value();
  if (!found && may_split) {
    found = pattern.match(target.canonical);
  }
  if (!found && encoded && (found = pattern.match(*encoded, true))) {
    encoded_path = encoded;
  }
  if (found) {
    route = &candidate;
    captures = std::move(*found);
    capture_label(*this);
  }
  return found.has_value();
}

std::string_view Place::path() const {
  if (has_slash_as_data()) {
    return known(encoded_path);
  }
  return is_verbatim ? target.decoded : target.canonical;
}

Place Routes::locate(std::string_view method, Target&& target, const Parts* request) const {
  return find_place(*this, method, std::move(target), [request](const Place& place) {
    return request != nullptr ? known(place.route->when).holds({*request, place}) : untold();
  });
}

Place Routes::relocate(const Place& own, std::string_view own_method,
                       std::string_view method) const {
  return find_place(
      *this, method, Target(own.target), [&](const Place& place) -> Result<bool, Gap> {
        const bool was_tried =
            place.route->serves(own_method) && (own.route == &defaults || place.route <= own.route);
        if (!was_tried) {
          return untold();
        }
        return place.route == own.route;
      });
}

const Routes& Routes::for_target(std::string_view target) const {
  const auto named = origins.empty() ? std::nullopt : HostPort::of_url(target);
  if (!named || named == HostPort::of_url(api_url)) {
    return *this;
  }
  const Routes* found = this;
  for (const Routes& each : origins) {
    const OriginUrl& url = known(each.defaults.origin);
    if (url.is_tls() != istarts_with(target, "https:") || !url.has(*named)) {
      continue;
    }
    // A host that is spelled out goes before any capture.
    if (url.capture().empty()) {
      return each;
    }
    found = found == this ? &each : found;
  }
  return *found;
}

std::vector<const Route*> Routes::all() const {
  std::vector<const Route*> routes{&defaults};
  for (const Route& route : listed) {
    routes.push_back(&route);
  }
  for (const Routes& each : origins) {
    std::ranges::copy(each.all(), std::back_inserter(routes));
  }
  return routes;
}

bool Routes::has_probe() const {
  return std::ranges::any_of(all(), [](const Route* route) { return route->probe.has_value(); });
}

Duration Routes::longest_finite_settle() const {
  Duration longest{};
  for (const Route* const route : all()) {
    longest = route->settle == forever ? longest : std::max(longest, route->settle);
  }
  return longest;
}

}  // namespace picket
