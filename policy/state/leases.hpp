#pragma once

#include <string_view>

#include "policy/state/ruling.hpp"

namespace picket {

/// When time alone next changes the fence: its lease ends, it joins its pool's line, or its
/// texts are dropped.
Time due_at(const Fence& fence);

/// Whether its lease's time is up, but that is not on record yet.
bool has_lapsed(const Fence& fence, Time now);

/// Records the end of a lease whose time is up. Once it is recorded, no clock can bring it back.
Changes lapse(const Fence& fence, const Context& context);

/// Whether time or its holds have changed the task, and that is not on record yet.
bool is_outdated(const FenceView& view, Time now);
/// Puts that on record.
Changes bring_up_to_date(const FenceView& view, const Context& context);

/// What a worker may ask for as it releases its claim.
struct ReleaseTerms {
  std::optional<Duration> delay;  // in place of the backoff
  bool fails = false;             // the task, at once
  bool counts = true;             // against max_claims
};

/// Ends the live lease of a task in the way `how`, and moves the task to the state that follows.
Changes end_lease(Fence fence, Lease how, std::string_view detail, const Context& context,
                  const ReleaseTerms& terms = {});

}  // namespace picket
