#pragma once

#include <string>
#include <vector>

#include "proxy/worker/runner.hpp"

namespace picket::worker {

/// Runs a stdio MCP server, and passes messages between it and picket's own standard streams. The
/// node decides on each tool call. Returns the server's exit status.
int stand_in_for(const std::string& server, const std::vector<std::string>& command,
                 const Runner& runner);

}  // namespace picket::worker
