#pragma once

#include <optional>

#include "policy/state/admission.hpp"
#include "proxy/gateway/passage.hpp"

namespace picket::gateway {

/// Finds out what the request is, and sets the passage's intent. What can be refused from the head
/// alone is refused before the body is asked for.
///
/// If the request needs the ledger, its whole body is then in the spool, and this returns its
/// application. So a slow client holds nothing.
Async<Checked<std::optional<Applicant>>> identify(Passage& passage, http::Exchange& client);

}  // namespace picket::gateway
