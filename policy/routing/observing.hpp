#pragma once

#include <span>

#include "policy/refusal.hpp"
#include "policy/routing/request.hpp"

// A route with mode = "observe" goes through the same rules as any other, but on shadows of its
// fences and keys, and its requests are forwarded whatever the rules say.
namespace picket {

/// Whether the request is only observed. It is not if the upstream might take it for a write to an
/// enforced route: an observed route must not be a way round another's fence.
bool is_only_observed(const Request& request, const Routes& routes);
bool are_all_observed(std::span<const Place> places);

/// Whether an observed request is refused all the same: observing opens no route to strangers.
inline bool stands_when_observed(const Refusal& refusal) {
  return refusal.code == Code::unauthorized;
}

/// No real fence can have such a name.
inline FenceName shadow_of(const FenceName& fence) { return {"\x01shadow/" + fence.text}; }

}  // namespace picket
