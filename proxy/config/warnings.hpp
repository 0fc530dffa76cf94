#pragma once

#include <string>
#include <vector>

#include "policy/routing/route.hpp"
#include "proxy/config/field.hpp"

namespace picket::config {

/// What may be meant but looks like a slip, each with its place. Throws ConfigError for what cannot
/// be meant. `top` is the table that the routes were read from.
std::vector<std::string> check_for_slips(const Field& top, const Routes& routes);

}  // namespace picket::config
