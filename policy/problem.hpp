#pragma once

#include "policy/message/message.hpp"
#include "policy/refusal.hpp"

namespace picket {

/// The refusal as RFC 9457 problem details.
Response problem_response(const Refusal& refusal);

/// Adds the headers that a refusal has in every protocol.
void add_refusal_headers(Headers& headers, const Refusal& refusal);

}  // namespace picket
