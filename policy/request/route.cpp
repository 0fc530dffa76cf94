#include "policy/request/route.hpp"

#include "policy/base/text.hpp"

namespace picket {
namespace {

bool serves(const Route& route, std::string_view method) {
  // Some servers take "put" for PUT, so no spelling of a method may escape its route.
  return route.methods.empty() || std::ranges::any_of(route.methods, [&](const std::string& each) {
           return iequals(each, method);
         });
}

}  // namespace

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
  return all;
}

std::string_view Place::path() const { return target.canonical; }

Place Routes::locate(std::string_view method, Target target) const {
  Place place{.target = std::move(target)};
  for (const Route& route : listed) {
    place.route = &route;
    if (auto captures = serves(route, method) ? route.path.match(place.path()) : std::nullopt) {
      place.captures = std::move(*captures);
      return place;
    }
  }
  place.route = &defaults;
  return place;
}

}  // namespace picket
