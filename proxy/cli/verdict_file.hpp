#pragma once

#include <string>

#include "proxy/cli/client.hpp"

namespace picket::cli {

/// `operations resolve --from`. It changes nothing unless each line is sound, and fits its
/// operation. Running it again is safe. Returns the exit status.
int resolve_from_file(const Client& client, const std::string& path, bool is_dry_run);

}  // namespace picket::cli
