#pragma once

#include "policy/routing/route.hpp"
#include "proxy/config/field.hpp"

namespace picket::config {

/// Reads `upstream`, [defaults] and each [[route]] from the file's top-level table.
Routes read_routes(const Field& top);

}  // namespace picket::config
