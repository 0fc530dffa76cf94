#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/routing/request.hpp"

namespace picket {

/// Refuses a request that the upstream might understand otherwise than picket does.
std::optional<Refusal> check_unambiguous(const Request& request, const Routes& routes);

/// Refuses a path that might lead out of its upstream's base path, or round a route's `access`.
std::optional<Refusal> check_confined(const Request& request, const Routes& routes);

/// Refuses a path that servers resolve differently, or a condition that cannot be told, for a
/// request whose route matters.
std::optional<Refusal> check_unambiguous(const Place& place);

}  // namespace picket
