#pragma once

#include "proxy/cli/command.hpp"

// Each function adds the commands of one file.

namespace picket::cli {

void add_serve_commands(Commands& commands);

}  // namespace picket::cli
