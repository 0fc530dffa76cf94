#pragma once

#include <string_view>

#include "policy/base/result.hpp"
#include "policy/routing/route.hpp"

namespace picket::config {

/// Reads http:// or https://, a host, perhaps a port, and perhaps a base path.
/// The error never repeats the text, which might hold a password.
Result<Upstream> parse_server_url(std::string_view text);

}  // namespace picket::config
