// Puts a switch in front of three rules, with no trace of it in the product's source. This file
// defines all that the library's fencing.cpp does, so the linker leaves that one out.
#include "tests/simulation/planted.hpp"

#include "policy/state/fencing.hpp"

#define check_token real_check_token
#define wait_for_drain real_wait_for_drain
#define wait_for_full_drain real_wait_for_full_drain
#include "policy/state/fencing.cpp"
#undef check_token
#undef wait_for_drain
#undef wait_for_full_drain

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

}  // namespace picket
