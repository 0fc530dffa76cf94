#pragma once

#include <optional>

#include "policy/routing/request.hpp"

// Some S3 calls name a bucket or an object outside their path, so they can write to paths that
// other routes guard.
namespace picket::s3 {

bool is_multi_delete(const Request& request);

/// Moves a multi-object delete to the S3 route of the objects under its path, if its own is not
/// one. Refuses it if that would drop a rule of its own route.
std::optional<Refusal> route_multi_delete(Request& request, const Routes& routes);

/// Adds the other paths that a write reaches: under the bucket that its Host names, and the source
/// of a rename.
void add_other_places(Request& request, const Routes& routes);

/// Adds the paths of the objects that a multi-object delete names.
void add_objects(Request& request, std::span<const std::string> objects, const Routes& routes);

/// The fenced route, if any, to whose objects a form upload could write. An enforced one comes
/// first.
const Route* route_of_form_upload(const Request& request, const Routes& routes);

}  // namespace picket::s3
