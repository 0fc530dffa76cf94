#pragma once

#include "policy/routing/route.hpp"
#include "proxy/config/field.hpp"

namespace picket::config {

/// Reads [route.probe]. `false` takes back what [defaults] has set.
void read_probe(Route& route, const Field& table);

}  // namespace picket::config
