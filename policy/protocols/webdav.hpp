#pragma once

#include <optional>

#include "policy/routing/request.hpp"

// WebDAV's MOVE and COPY act on a second path, in the Destination header.
namespace picket {

/// Where a MOVE or a COPY writes, without any /_picket/ prefix. Nothing for another request.
Checked<std::optional<Target>> read_destination(const RequestHead& head, const Target& source,
                                                bool token_in_path);

/// The paths that a request with a destination changes: a COPY leaves its source as it is.
std::vector<Place> places_of_transfer(const Request& request, const Routes& routes);

/// The Destination header for the upstream of a MOVE or a COPY.
std::optional<std::string> upstream_destination(const Request& request);

}  // namespace picket
