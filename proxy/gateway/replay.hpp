#pragma once

#include "policy/state/admission.hpp"
#include "proxy/gateway/receive.hpp"
#include "proxy/telemetry/request_log.hpp"

namespace picket::gateway {

/// Answers with the recorded response. A refusal is left to the caller to send.
Async<telemetry::Served> replay(const Request& retry, Admission admission, http::SpoolSpace& space,
                                http::Exchange& client);

}  // namespace picket::gateway
