#pragma once

#include <optional>

#include "policy/routing/request.hpp"

namespace picket {

/// The host in an absolute target never chooses where a request goes. But a request that is plainly
/// meant for the node's API, or for another route's own upstream, has that server's credentials in
/// it, and is `forbidden`.
std::optional<Refusal> check_named_host(const Request& request, const Routes& routes);

}  // namespace picket
