// The admission of a command or a tool call.

#pragma once

#include "policy/routing/local.hpp"
#include "proxy/api/call.hpp"

namespace picket::api {

/// Reads the fields of a tool call, and of the claim.
LocalCall read_local_call(Call& call);

Answer begin_local(Call& call);

}  // namespace picket::api
