// What goes on record when a write has been admitted.

#pragma once

#include "policy/state/admission.hpp"

namespace picket {

/// For a write that is no resend. `earlier` is the latest operation with its key, and `task` its
/// first fence, if that is one.
Operation operation_for(const Applicant& applicant, const Operation* earlier, const Task* task,
                        const Context& context);

/// Puts the operation, with a further attempt, last into the changes.
Admission begin_attempt(Operation&& operation, const Applicant& applicant,
                        std::span<const FenceView> fences, const Context& context,
                        const Neighbours& neighbours, Changes& changes);

}  // namespace picket
