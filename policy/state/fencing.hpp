#pragma once

#include <optional>
#include <string>

#include "policy/access.hpp"
#include "policy/state/ruling.hpp"

namespace picket {

/// Why `token` may not pass this fence, if it may not. `Token::none` is a write without one.
std::optional<Refusal> check_token(const FenceView& view, Token token, bool needs_claim, Time now);

/// Records a token that has passed check_token, if it is higher than an outside fence's.
void raise_fence(const FenceView& view, Token token, Changes& changes);

/// The wait for attempts under tokens below `token`, while any of them holds the fence.
std::optional<Wait> wait_for_drain(const FenceView& view, Token token, Time now);

/// The same for attempts under any token.
std::optional<Wait> wait_for_full_drain(const FenceView& view, Time now);

/// What an observed route goes by: the real fence if that is a task or is ahead of its shadow, but
/// only the shadow's name and holds.
FenceView as_observed(const FenceView& real, const FenceView& shadow);

/// The wait for all fences at once, while the ledger may be missing attempts that are under way.
std::optional<Wait> wait_for_pause(const Context& context);

// Moving an outside fence by a call, and not by a write.

struct FenceMove {
  const Caller& caller;
  FenceName fence;
  Token token = Token::none;
  std::string note;
};

/// Shuts lower tokens out at once, and decides when their attempts have drained.
Ruling<Done> raise_outside_fence(const FenceMove& move, const FenceView& view,
                                 const Context& context);
/// Lowers a mistaken token. `Token::none` forgets the fence.
Ruling<Done> reset_outside_fence(const FenceMove& move, const FenceView& view, Time now);

}  // namespace picket
