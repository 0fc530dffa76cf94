// What the host in an absolute target means, where it is no origin. It never chooses where the
// request goes.

#pragma once

#include <optional>

#include "policy/routing/request.hpp"

namespace picket {

/// In Via, from a forwarder that takes the target's host for one of the node's. After a reload it
/// may be wrong, until its next renewal.
inline constexpr std::string_view via_forwarder = "1.1 picket-run";

/// A request that is plainly meant for another server than its route's upstream has that server's
/// credentials in it, and is `forbidden`. So is one whose route has no upstream.
std::optional<Refusal> check_named_host(const Request& request, const Routes& routes);

/// A program that calls an upstream by its own URL has the base path in its target already. This
/// finds the place of what follows that, if its route has that very upstream.
std::optional<Place> locate_below_base(std::string_view method, const Target& target,
                                       const Parts& parts, const Routes& routes);

/// `target` without `base`, if it is inside that.
std::optional<Target> below_base(const Target& target, std::string_view base);

}  // namespace picket
