#pragma once

#include "proxy/config/settings.hpp"

namespace picket::node {

/// Runs a node until SIGTERM or SIGINT, and until what was under way then is finished and recorded.
/// Throws ConfigError for bad settings, and another exception if it cannot start.
void serve(const config::Sources& sources);

}  // namespace picket::node
