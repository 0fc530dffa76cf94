#pragma once

#include "policy/state/admission.hpp"
#include "proxy/gateway/passage.hpp"

namespace picket::gateway {

/// Asks the ledger, waiting for a twin or a drain, and probing an unknown outcome, within the
/// route's `wait`. Gives an attempt, a replay or a read.
Async<Checked<Admission>> admit(Passage& passage, Applicant applicant, http::Exchange& client);

/// What enforcing would do with this answer, as a word for logs and metrics.
std::string_view what_it_would_do(const Checked<Admission>& admission);

}  // namespace picket::gateway
