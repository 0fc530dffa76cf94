#pragma once

#include "policy/state/admission.hpp"
#include "proxy/ledger/queries/query.hpp"

// Recorded answers that are old or large.
namespace picket::ledger {

/// The applicant's replay, if its key is old and that is all that admission would do. With
/// nothing, it is for the ledger's thread to decide.
extern const Query<std::optional<Admission>, Applicant> find_replay;

/// However long it is. Null if it has just been dropped.
extern const Query<std::shared_ptr<const Response>, OperationId> read_response;

}  // namespace picket::ledger
