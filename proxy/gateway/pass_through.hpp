#pragma once

#include "proxy/gateway/receive.hpp"
#include "proxy/http/pool.hpp"
#include "proxy/services/services.hpp"
#include "proxy/telemetry/request_log.hpp"

namespace picket::gateway {

/// Streams a request that is no operation to the upstream, and its answer back. A refusal is left
/// to the caller to send. The ledger hears only of one that cancels or resumes another's call.
Async<telemetry::Served> pass_through(Services& services, http::Pool& pool, Received& received,
                                      http::Exchange& client);

}  // namespace picket::gateway
