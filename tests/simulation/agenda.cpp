#include "tests/simulation/agenda.hpp"

#include <algorithm>
#include <utility>

#include "tests/simulation/run.hpp"

namespace picket::simulation {

void Agenda::after(Duration span, Action action) {
  if (!is_stopped_) {
    actions_.emplace(now_ + span, std::move(action));
  }
}

bool Agenda::wait(Duration most, const Condition& is_met) {
  if (is_met()) {
    return true;
  }
  sleepers_.push_back({now_ + most, &is_met, running_});
  Hand* const next = wake_next();
  pass_to(next != nullptr ? next : spare());
  return is_met();
}

void Agenda::run() {
  work();
  threads_.clear();
}

void Agenda::stop() {
  is_stopped_ = true;
  actions_.clear();
}

void Agenda::work() {
  while (!is_over_) {
    if (Hand* const sleeper = wake_next()) {
      idle_.push_back(running_);
      pass_to(sleeper);
    } else if (!actions_.empty()) {
      const auto next = actions_.extract(actions_.begin());
      now_ = next.key();
      next.mapped()();
    } else {
      is_over_ = true;
      std::ranges::for_each(idle_, &Hand::give);
    }
  }
}

Agenda::Hand* Agenda::wake_next() {
  auto next = std::ranges::find_if(sleepers_, [](const Sleeper& it) { return (*it.is_met)(); });
  if (next == sleepers_.end()) {
    next = std::ranges::min_element(sleepers_, {}, &Sleeper::until);
    if (sleepers_.empty() || (!actions_.empty() && actions_.begin()->first < next->until)) {
      return nullptr;
    }
    now_ = next->until;
  }
  Hand* const hand = next->hand;
  sleepers_.erase(next);
  return hand;
}

Agenda::Hand* Agenda::spare() {
  if (idle_.empty()) {
    Hand* const hand = &hands_.emplace_back();
    threads_.emplace_back([this, hand, seed = current_seed] {
      current_seed = seed;
      hand->take();
      work();
    });
    return hand;
  }
  Hand* const hand = idle_.back();
  idle_.pop_back();
  return hand;
}

void Agenda::pass_to(Hand* next) {
  if (Hand* const own = std::exchange(running_, next); own != next) {
    next->give();
    own->take();
  }
}

}  // namespace picket::simulation
