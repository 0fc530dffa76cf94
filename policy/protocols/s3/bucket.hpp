#pragma once

#include <optional>

#include "policy/routing/request.hpp"

// Two S3 calls go to a bucket and name their objects in the body, so they can write to paths that
// other routes guard.
namespace picket::s3 {

bool is_multi_delete(const Request& request);

/// Moves a multi-object delete to the S3 route of the objects under its path, if its own is not
/// one. Refuses it if that would drop a rule of its own route.
std::optional<Refusal> route_multi_delete(Request& request, const Routes& routes);

/// Refuses a form upload that could write to a fenced object.
std::optional<Refusal> check_form_upload(const Request& request, const Routes& routes);

}  // namespace picket::s3
