#pragma once

#include "policy/refusal.hpp"
#include "policy/routing/route.hpp"

namespace picket {

// Removing a folder reaches all the paths in it.

/// A route that requires tokens below this folder, if the folder has no listed route of its own.
const Route* guarded_below(const Place& folder, const Routes& routes);

Refusal refuse_removal_of(const Route& guarded);

}  // namespace picket
