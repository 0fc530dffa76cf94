#pragma once

#include <optional>

#include "policy/routing/request.hpp"

namespace picket::webdav {

// WebDAV's MOVE and COPY act on a second path, in the Destination header.

/// Gives such a request its destination, and the places that it changes, the destination's last.
std::optional<Refusal> locate(Request& request, const Routes& routes);

/// Refuses one that comes as a method override, and a write that would remove a folder with fenced
/// paths in it.
std::optional<Refusal> check(const Request& request, const Routes& routes);

/// Gives the upstream the Destination that was fenced.
void adjust(const Request& request, Headers& forwarded);

}  // namespace picket::webdav
