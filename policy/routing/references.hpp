#pragma once

#include "policy/message/message.hpp"
#include "policy/routing/location.hpp"

namespace picket {

/// Makes each place on the route's upstream that an answer's fields name the same place through
/// picket. Allocates nothing if they name none.
void lead_to_front(Headers& fields, const Route& route, const Front& front);

}  // namespace picket
