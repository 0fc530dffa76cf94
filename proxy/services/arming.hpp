#pragma once

#include "proxy/services/services.hpp"

namespace picket {

/// Gives a probe to each open operation that has none, and whose route has since got one.
/// `client` is who waits for it, if anyone.
Async<std::optional<Refusal>> arm_late_probes(Services& services, const net::Stream* client);

/// Does so at the start and after each reload, until the loop stops.
Async<> keep_arming(Services& services);

}  // namespace picket
