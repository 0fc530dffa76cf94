#pragma once

#include <optional>

#include "proxy/gateway/passage.hpp"

namespace picket::gateway {

/// Streams a request that is no operation to the upstream, and its answer back.
/// Returns a refusal only if the client has had no answer.
Async<std::optional<Refusal>> pass_through(Passage& passage, http::Exchange& client);

}  // namespace picket::gateway
