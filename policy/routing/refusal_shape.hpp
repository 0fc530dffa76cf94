#pragma once

#include <memory>
#include <optional>
#include <string>

#include "policy/refusal.hpp"
#include "policy/routing/request.hpp"

namespace picket {

/// A route's `refusal`: what a service's SDK needs in order to show a refusal, and not to retry it
/// in vain.
struct RefusalShape {
  std::string user_agent = "*";    // whom it is for, with wildcards
  std::optional<unsigned> status;  // of a refusal that no retry can help
  /// Null, or members for a JSON body. In their strings, {code} and {detail} are the refusal's.
  std::shared_ptr<const Json> members;
};

/// The refusal as the request's protocol puts it, in its route's shape.
Response refusal_for(const Request& request, const Refusal& refusal);

}  // namespace picket
