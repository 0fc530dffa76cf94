#pragma once

#include "policy/state/admission.hpp"
#include "proxy/gateway/receive.hpp"
#include "proxy/services/services.hpp"

namespace picket::gateway {

/// Asks the ledger, waiting for a twin or a drain, and probing an unknown outcome, within the
/// route's `wait`. Gives an attempt, a replay or a read.
Async<Checked<Admission>> seek_admission(Services& services, http::Pool& pool,
                                         const Received& received, http::Exchange& client,
                                         bool may_wait);

}  // namespace picket::gateway
