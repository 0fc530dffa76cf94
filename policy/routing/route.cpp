#include "policy/routing/route.hpp"

#include "policy/base/text.hpp"

namespace picket {
namespace {

Place first_match(const Routes& routes, std::string_view method, Target target) {
  const auto encoded = routes.listed.empty() ? std::nullopt : target.with_encoded_slashes();
  for (const Route& route : routes.listed) {
    if (!route.serves(method)) {
      continue;
    }
    // A route with verbatim paths takes the canonical one as well, or //a/b would slip past it.
    auto captures = route.has_verbatim_paths ? route.path.match(target.decoded) : std::nullopt;
    const bool is_verbatim = captures.has_value();
    if (is_verbatim || (captures = route.path.match(target.canonical)) ||
        (encoded && (captures = route.path.match(*encoded, true)))) {
      return {std::move(target), &route, std::move(*captures), is_verbatim};
    }
  }
  return {std::move(target), &routes.defaults, {}, routes.defaults.has_verbatim_paths};
}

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
  return path.text().empty() ? std::string_view("defaults") : path.text();
}

std::vector<const Template*> Route::templates() const {
  std::vector<const Template*> all;
  for (const std::optional<Template>* each : {&fence, &key_from, &scope}) {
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

bool Route::uses_body() const { return std::ranges::any_of(templates(), &Template::uses_body); }

std::string_view Place::path() const { return is_verbatim ? target.decoded : target.canonical; }

Place Routes::locate(std::string_view method, Target target) const {
  Place place = first_match(*this, method, std::move(target));
  if (auto plain = place.is_verbatim ? std::nullopt : place.target.without_parameters()) {
    const Place other = first_match(*this, method, std::move(*plain));
    const auto is_same = [&](const Template* each) { return each->is_same_at(place, other); };
    place.has_other_reading =
        other.route != place.route || !std::ranges::all_of(place.route->templates(), is_same);
    place.target.escapes_root = place.target.escapes_root || other.target.escapes_root;
  }
  return place;
}

bool Routes::has_probe() const {
  return has([](const Route& route) { return route.probe.has_value(); });
}

Duration Routes::longest_finite_settle() const {
  Duration longest = defaults.settle == forever ? Duration{} : defaults.settle;
  for (const Route& route : listed) {
    longest = route.settle == forever ? longest : std::max(longest, route.settle);
  }
  return longest;
}

}  // namespace picket
