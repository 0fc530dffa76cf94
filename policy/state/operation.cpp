#include "policy/state/operation.hpp"

#include <algorithm>

#include "policy/base/sort_unique.hpp"

namespace picket {

State Operation::state() const {
  if (has_attempt(State::in_flight)) {
    return State::in_flight;
  }
  if (completed_at) {
    return State::completed;
  }
  return has_attempt(State::unknown) ? State::unknown : State::not_applied;
}

bool Operation::has_attempt(State wanted) const {
  return std::ranges::count(attempts, wanted, &Attempt::state) > 0;
}

bool Operation::has_rounds() const {
  return std::ranges::count(detours, Sequel::next_round, &Detour::sequel) > 0;
}

const Detour* Operation::own_redirect() const {
  const auto found = std::ranges::find_if(detours, [this](const Detour& detour) {
    return detour.sequel == Sequel::redirect && detour.response &&
           detour.identity.fingerprint == identity.fingerprint;
  });
  return found != detours.end() ? &*found : nullptr;
}

const FenceName* Operation::fence() const {
  const std::vector<FenceName>& fences = attempts.front().fences;
  return fences.empty() ? nullptr : &fences.front();
}

bool Operation::is_behind(const FenceName& name) const {
  return std::ranges::any_of(attempts, [&](const Attempt& attempt) {
    return std::ranges::count(attempt.fences, name) > 0;
  });
}

std::vector<Hold> holds_of(const Operation& operation) {
  std::vector<Hold> holds;
  for (const Attempt& attempt : operation.attempts) {
    if (!attempt.is_open()) {
      continue;
    }
    for (const FenceName& fence : attempt.fences) {
      holds.push_back({fence, attempt.holds_until(), operation.id, attempt.token});
    }
    if (operation.probe) {
      holds.push_back({lane_of(operation.probe->plan), attempt.holds_until(), operation.id});
    }
  }
  if (operation.probe && operation.probe->spoiled.empty() && !operation.completed_at &&
      !holds.empty()) {
    holds.push_back({watch_of(operation.probe->plan), never, operation.id});
  }
  if (const State state = operation.state();
      operation.call && (state == State::in_flight || state == State::unknown)) {
    holds.push_back({name_of_call(*operation.call), never, operation.id});
  }
  sort_unique(holds);
  return holds;
}

}  // namespace picket
