#pragma once

#include <string>

#include "policy/access.hpp"
#include "policy/state/ruling.hpp"

// Moving an outside fence by a call, and not by a write.
namespace picket {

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
