#pragma once

#include "policy/state/admission.hpp"
#include "policy/state/outcome.hpp"

namespace picket {

// Whether a request with a known key repeats what that key has stood for.

/// Of the latest operations under an intent's `key_hash` and its `first_key_hash`, the one that
/// counts.
const Operation* earlier_of(const Operation* own, const Operation* first);

/// Whether the operation is in the way of another request with its key.
bool binds_key(const Operation& operation, Time now);

/// The answer on the way to the operation's result that this very request has had, if any.
const Detour* detour_of(const Operation& operation, const Intent& intent, Time now);

/// The further key of a step's write that this request has, if any.
const Alias* alias_of(const Operation& operation, const Intent& intent);

/// Why the applicant gets nothing of the operation that binds its key, if it does not.
std::optional<Refusal> check_is_retry(const Applicant& applicant, const Operation& holder,
                                      bool has_live_claim, Time now);

/// Keeps, or drops, such answers after an attempt has ended so.
void note_sequel(Operation& operation, const Report& report, Time now);

}  // namespace picket
