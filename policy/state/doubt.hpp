// A claim is in doubt about a write once it has been told that the write's outcome is unknown, or
// has been refused its result. It stays so, whatever verdict follows, until the same request gets a
// completed write's answer. While the write is still unknown, only its own answer counts: the same
// request under another key may be a second effect. A write with no key has no fingerprint, so
// nothing is the same request.
//
// It is also in doubt about a step's write that is unknown, or whose client has left it in flight,
// until it says that it has heard of it.
//
// The doubts are in the task's record. An ordinary write changes none, and so leaves the task
// alone.

#pragma once

#include <optional>
#include <span>
#include <vector>

#include "policy/routing/intent.hpp"
#include "policy/state/ruling.hpp"

namespace picket {

enum class Doubts : std::uint8_t { all, of_steps };

/// The writes that the task's latest claim is in doubt about, in order.
std::vector<OperationId> in_doubt(const Fence& task, Doubts which = Doubts::all);

/// A request at its admission. Only a task whose live claim has made it takes note.
struct Asking {
  const Intent& intent;
  std::span<const FenceView> fences;
  Time now;
};

/// It is refused so, for the sake of the operation that binds its key, or that it may repeat.
void note_refused(const Asking& asking, Code code, const Operation& holder, Changes& changes);
/// It gets a completed write's answer.
void note_replayed(const Asking& asking, OperationId write, Changes& changes);
/// It is sent as an attempt of the operation.
void note_sent(const Asking& asking, Operation& operation);

/// The attempt's client is told `outcome_unknown` before the attempt's end is on record.
Changes note_overdue(Operation operation, const Ticket& ticket);

// Whatever changes an operation, its tasks follow in the same step.

/// False for an operation that has always had a plain course, which no task need follow.
inline bool has_been_doubted(const Operation& operation) {
  return !operation.doubt.empty() || operation.resolution || operation.overdue_attempt != 0 ||
         !operation.doubters.empty() || (operation.step && operation.step->had_by == Token::none);
}

/// Brings the task's loose writes into line with this write. Returns whether that changes them.
bool track_loose(Task& task, const Operation& write);

/// The fences that must follow this change, if they are tasks.
std::vector<FenceName> followers_of(const Operation& before, const Operation& after);

/// Starts or ends the doubt of the task's claim, and frees a task that has waited for a resolution.
/// Nothing if the task stays as it is.
std::optional<Fence> follow(Fence task, const Operation& before, const Operation& after, Time now);

}  // namespace picket
