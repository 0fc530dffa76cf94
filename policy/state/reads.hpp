// The nth time that a claim makes a recorded read, it gets the answer that its task got the nth
// time. So a task's next run sees what the first one saw, until it asks something new.
//
// Each answer is the response of an unlisted operation, and is stored, replayed and expired as
// such.

#pragma once

#include "policy/routing/intent.hpp"
#include "policy/state/claims.hpp"
#include "policy/state/labels.hpp"

namespace picket {

/// Whether an answer with this status is one to record.
bool is_worth_recording(unsigned status);

/// The answer that the live claim is to get for this read, or null if it is to be forwarded.
const Operation* recorded_answer(std::uint64_t read, const Fence& task, Lookup& lookup, Time now);

/// The whole answer to a read that was forwarded.
struct AnsweredRead {
  const Intent& intent;
  Duration keep{};
  std::shared_ptr<const Response> response;
};

/// Changes nothing unless its claim is still live.
Changes record_read(const AnsweredRead& read, const FenceView& view, const Context& context);

// Each of these two drops a few answers, and decides whether there may be more.

/// Those that no write can have rested on, before the holder releases its claim with an error.
Ruling<bool> drop_unused_reads(const Holder& holder, const FenceView& view, Lookup& lookup,
                               Time now);
/// Those that the task has forgotten.
Ruling<bool> drop_forgotten_reads(const FenceView& view, Lookup& lookup);

}  // namespace picket
