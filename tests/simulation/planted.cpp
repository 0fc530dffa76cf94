// Puts a switch in front of some rules, with no trace of it in the product's source. This file
// defines all that the library's fencing.cpp and doubt.cpp do, so the linker leaves those out.
#include "tests/simulation/planted.hpp"

#include "policy/state/doubt.hpp"
#include "policy/state/fencing.hpp"

#define check_token real_check_token
#define wait_for_drain real_wait_for_drain
#define wait_for_full_drain real_wait_for_full_drain
#include "policy/state/fencing.cpp"
#undef check_token
#undef wait_for_drain
#undef wait_for_full_drain

#define follow real_follow
#define in_doubt real_in_doubt
#define note_refused real_note_refused
#include "policy/state/doubt.cpp"
#undef follow
#undef in_doubt
#undef note_refused

namespace picket {

simulation::Skipped& simulation::skipped() {
  thread_local Skipped rules;
  return rules;
}

std::optional<Refusal> check_token(const FenceView& view, Token token, bool needs_claim, Time now) {
  return simulation::skipped().token_check ? std::nullopt
                                           : real_check_token(view, token, needs_claim, now);
}

std::optional<Wait> wait_for_drain(const FenceView& view, Token token, Time now) {
  return simulation::skipped().drain ? std::nullopt : real_wait_for_drain(view, token, now);
}

std::optional<Wait> wait_for_full_drain(const FenceView& view, Time now) {
  return simulation::skipped().drain ? std::nullopt : real_wait_for_full_drain(view, now);
}

void note_refused(const Asking& asking, Code code, const Operation& holder, Changes& changes) {
  if (simulation::planted != simulation::Plant::no_doubt_on_refusal) {
    real_note_refused(asking, code, holder, changes);
  }
}

/// All doubts count where a claim ends, to tell whether it is stuck.
std::vector<OperationId> in_doubt(const Fence& task, Doubts which) {
  return simulation::planted == simulation::Plant::no_block && which == Doubts::all
             ? std::vector<OperationId>()
             : real_in_doubt(task, which);
}

std::optional<Fence> follow(Fence task, const Operation& before, const Operation& after, Time now) {
  const Stuck stuck = task.as_task().stuck;
  std::optional<Fence> followed = real_follow(std::move(task), before, after, now);
  if (followed && simulation::planted == simulation::Plant::no_unblock) {
    followed->as_task().stuck = stuck;
  }
  return followed;
}

}  // namespace picket
