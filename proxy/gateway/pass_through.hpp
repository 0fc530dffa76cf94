#pragma once

#include "proxy/gateway/receive.hpp"
#include "proxy/http/pool.hpp"
#include "proxy/telemetry/request_log.hpp"

namespace picket::gateway {

/// Streams a request that is no operation to the upstream, and its answer back. A refusal is left
/// to the caller to send.
Async<telemetry::Served> pass_through(http::Pool& pool, Received& received, http::Exchange& client);

}  // namespace picket::gateway
