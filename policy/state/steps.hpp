// A task's next run words things differently, and makes new keys. So the writes of one step of one
// task are compared with each other, and a claim makes no new one until it has heard of the others.
//
// A claim has heard of a write once it has begun to get its result, or has said so. It has also
// heard of one that it has sent itself, for as long as its client waits.

#pragma once

#include "policy/state/admission.hpp"
#include "policy/state/labels.hpp"

namespace picket {

/// What the earlier writes of its step make of a request whose key decides nothing.
struct Match {
  const Operation* write = nullptr;  // that it is a retry of, or is refused for; null if it is new
  bool is_reworded = false;          // so it must not be sent as an attempt of that write
  std::optional<Refusal> refusal;
  const Detour* redirect = nullptr;  // that `write` got, and that the request gets too
};

/// The latest operation under the request's key, which may be a further key of a step's write.
const Operation* under_key(const Applicant& applicant, const Operation* latest, Lookup& lookup,
                           Time now);

/// Nothing matches unless the request has a step, and `view` is of a task.
Match match_step(const Applicant& applicant, const FenceView& view, Lookup& lookup, Time now);

/// Makes a new operation a write of the request's step, with `spare_key` if it has no key.
void join_step(Operation& write, const Applicant& applicant, const Task& task);

/// The live claim gets the write's result, or sends it. Returns whether that changes anything.
bool note_had(Operation& write, const Intent& intent);

/// The live claim is refused, as the write is unknown. Returns whether that changes anything.
bool note_matched(Operation& write, const Intent& intent, const Task& task);

/// The claim with this token has not got the answer after all, to a write or to a recorded read.
Changes note_unheard(Operation operation, Token token);

/// The live claim says that it has heard of these. It cannot have of one that is unknown and has
/// not settled, as that may land yet.
void hear(Fence& task, std::span<const OperationId> ids, Lookup& lookup, Time now,
          Changes& changes);

/// Refuses if the live claim is in doubt about a step's write. Its worker has ended, so one that is
/// still in flight counts too.
std::optional<Refusal> check_steps_are_sure(const FenceView& view, Lookup& lookup);

/// Starts the task's steps and recorded reads afresh, but for the writes that are or become
/// unknown.
void forget_steps(Fence& task, std::span<const Hold> holds, Lookup& lookup, Changes& changes);

}  // namespace picket
