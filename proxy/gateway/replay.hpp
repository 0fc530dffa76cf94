#pragma once

#include <optional>

#include "policy/state/admission.hpp"
#include "proxy/gateway/passage.hpp"

namespace picket::gateway {

/// Answers with the recorded response. Returns a refusal only if the client has had no answer.
Async<std::optional<Refusal>> replay(Passage& passage, Admission admission, http::Exchange& client);

}  // namespace picket::gateway
