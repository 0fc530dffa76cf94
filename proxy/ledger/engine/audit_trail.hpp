#pragma once

#include <map>

#include "proxy/ledger/store/columns.hpp"

namespace picket::ledger {

/// Events on their way into the store. Notices, which clients can cause at will, are rationed, and
/// wait until a commit happens anyway. So a flood of refusals neither fills the disk nor makes
/// anyone wait for it.
class AuditTrail {
 public:
  static constexpr std::int64_t notices_per_second = 50;  // of each kind

  void record(Event event, Time now) {
    event.at = now;
    if (!is_notice(event.kind)) {
      release_notices();
      events_.push_back(std::move(event));
      return;
    }
    Tally& tally = tallies_[event.kind];
    const auto second = std::chrono::floor<std::chrono::seconds>(now);
    tally.in_second = std::exchange(tally.second, second) == second ? tally.in_second + 1 : 1;
    if (tally.in_second > notices_per_second) {
      ++tally.omitted;
      return;
    }
    event.omitted = std::exchange(tally.omitted, 0);
    notices_.push_back(std::move(event));
  }

  /// Makes the notices so far part of this transaction. Upkeep does so each second.
  void release_notices() {
    std::ranges::move(notices_, std::back_inserter(events_));
    notices_.clear();
  }

  /// With no counter, the store numbers them.
  void write(Store& store, std::int64_t* last_id) {
    for (Event& event : std::exchange(events_, {})) {
      event.id = last_id != nullptr ? ++*last_id : 0;
      ++tallies_[event.kind].since_trim;
      store.write(Write::event, columns(event, encode(event)));
    }
  }

  /// Each kind has its own bound, so that no flood of one kind pushes out another.
  void trim(Store& store, std::int64_t most) {
    for (auto& [kind, tally] : tallies_) {
      if (tally.since_trim > most / 100) {
        store.put(Write::old_events, {spell(kind), most});
        if (kind == EventKind::unknown) {
          store.put(Write::old_findings, {most});
        }
        tally.since_trim = 0;
      }
    }
  }

  void discard() {
    events_.clear();
    notices_.clear();
  }

 private:
  struct Tally {
    Time second;
    std::int64_t in_second = 0;
    std::int64_t omitted = 0;
    std::int64_t since_trim = 0;
  };

  std::map<EventKind, Tally> tallies_;
  std::vector<Event> events_;
  std::vector<Event> notices_;
};

}  // namespace picket::ledger
