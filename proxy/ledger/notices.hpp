#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "policy/state/event.hpp"

namespace picket::ledger {

/// Rations the events that clients can cause at will, and keeps them until a commit happens anyway.
/// So a flood of refusals neither fills the disk nor makes anyone wait for it.
class Notices {
 public:
  static constexpr std::int64_t per_second = 50;  // of each kind

  void add(Event event) {
    Ration& ration = rations_[event.kind];
    const auto second = std::chrono::floor<std::chrono::seconds>(event.at);
    if (std::exchange(ration.second, second) != second) {
      ration.used = 0;
    }
    if (++ration.used > per_second) {
      ++ration.omitted;
      return;
    }
    event.omitted = std::exchange(ration.omitted, 0);
    kept_.push_back(std::move(event));
  }

  std::vector<Event> take() { return std::exchange(kept_, {}); }

 private:
  struct Ration {
    Time second;
    std::int64_t used = 0;
    std::int64_t omitted = 0;
  };

  std::map<EventKind, Ration> rations_;
  std::vector<Event> kept_;  // upkeep takes them each second
};

}  // namespace picket::ledger
