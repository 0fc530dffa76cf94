#pragma once

#include "policy/routing/route.hpp"
#include "policy/state/operation.hpp"

namespace picket {

/// A route's probe, filled in from what the ledger has of a write: its path, fence and key, and its
/// request if that is kept.
struct Recalled {
  const Route* route = nullptr;
  std::optional<ProbePlan> plan;  // if its URL can be told
  std::string flaw;               // why it could prove nothing; it has no text of the request's
};

/// By the route that the operation's request would take now.
Recalled recall_probe(const Operation& operation, const Routes& routes);

}  // namespace picket
