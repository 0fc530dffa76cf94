#pragma once

#include <memory>

#include "policy/state/admission.hpp"
#include "proxy/gateway/receive.hpp"
#include "proxy/services/services.hpp"

namespace picket::gateway {

/// Sends an admitted operation, records how that ends, and answers the client.
/// Returns once the client has its answer. The attempt itself always runs to its end: it goes on
/// after the client has left, and lingers after the client was told that the outcome is unknown.
/// A refusal is left to the caller to send.
Async<telemetry::Served> make_attempt(Services& services, http::Pool& pool,
                                      std::shared_ptr<Received> received,
                                      const Admission& admission, http::Exchange& client);

}  // namespace picket::gateway
