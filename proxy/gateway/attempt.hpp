#pragma once

#include <memory>

#include "policy/state/admission.hpp"
#include "proxy/gateway/passage.hpp"

namespace picket::gateway {

/// Sends an admitted operation, records how that ends, and answers the client.
/// Returns once the client has its answer. The attempt itself always runs to its end: it goes on
/// after the client has left, and lingers after the client was told that the outcome is unknown.
Async<> make_attempt(std::shared_ptr<Passage> passage, const Admission& admission,
                     http::Exchange& client);

}  // namespace picket::gateway
