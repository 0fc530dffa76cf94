#include "policy/routing/observing.hpp"

#include <algorithm>

#include "policy/protocols/webdav.hpp"
#include "policy/routing/ambiguity.hpp"

namespace picket {

bool are_all_observed(std::span<const Place> places) {
  return std::ranges::all_of(places,
                             [](const Place& place) { return place.route->mode == Mode::observe; });
}

bool is_only_observed(const Request& request, const Routes& routes) {
  if (request.route().mode != Mode::observe) {
    return false;
  }
  std::vector<Place> places =
      request.destination ? places_of_transfer(request, routes) : std::vector<Place>();
  places.push_back(request.place);
  for (const std::string& method : method_overrides(request)) {
    places.push_back(routes.locate(method, request.place.target));
  }
  const bool may_lead_anywhere = std::ranges::any_of(
      places, [](const Place& place) { return check_unambiguous(place).has_value(); });
  const auto is_enforced = [](const Route& route) { return route.mode == Mode::enforce; };
  return are_all_observed(places) && !(may_lead_anywhere && routes.has(is_enforced));
}

}  // namespace picket
