#pragma once

#include <optional>

#include "policy/routing/request.hpp"

namespace picket {

/// Nothing if the route has no probe, or the request lacks a part of the probe's URL. The write is
/// sent all the same; if its outcome is lost, only an operator can resolve it.
std::optional<ProbePlan> plan_probe(const Parts& request, const Place& place,
                                    const FenceName* fence);
/// The same, with another rule in place of the route's.
std::optional<ProbePlan> plan_probe(const ProbeRule& rule, const Parts& request, const Place& place,
                                    const FenceName* fence);

}  // namespace picket
