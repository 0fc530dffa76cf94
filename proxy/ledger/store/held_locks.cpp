#include "proxy/ledger/store/held_locks.hpp"

#include <algorithm>

namespace picket::ledger {

Lock lock_of(const Operation& operation) {
  return {operation.key ? topic_of(operation.key_hash) : topic_of(operation.id), true};
}

void HeldLocks::begin(bool is_whole) {
  // Reports that are never made, or are made elsewhere, leave hints behind.
  constexpr std::size_t most_hints = 65'536;
  is_whole_ = is_whole;
  locks_.clear();
  for (const OperationId id : std::exchange(passing_hints_, {})) {
    if (const auto found = hints_.find(id); found != hints_.end() && !found->second.is_in_flight) {
      hints_.erase(found);
    }
  }
  if (hints_.size() > most_hints) {
    hints_.clear();
  }
}

bool HeldLocks::covers(Lock lock) const {
  if (is_whole_) {
    return true;
  }
  const auto found = locks_.find(lock.name);
  return found != locks_.end() &&
         found->second >= (lock.is_exclusive ? Mode::exclusive : Mode::shared);
}

bool HeldLocks::covers(std::span<const Lock> locks) const {
  return std::ranges::all_of(locks, [this](Lock lock) { return covers(lock); });
}

std::vector<Lock> HeldLocks::take(std::vector<Lock> locks) {
  std::ranges::sort(locks, std::greater());  // which puts an exclusive lock before its shared twin
  std::vector<Lock> taken;
  for (const Lock lock : locks) {
    if (locks_.size() < most_locks &&
        locks_.try_emplace(lock.name, lock.is_exclusive ? Mode::exclusive : Mode::shared).second) {
      taken.push_back(lock);
    }
  }
  return taken;
}

void HeldLocks::lose(std::span<const Topic> busy) {
  for (const Topic name : busy) {
    locks_[name] = Mode::busy;
  }
}

void HeldLocks::remember(const Operation& operation, Time now) {
  Hint& hint = hints_[operation.id];
  hint = {.own = lock_of(operation), .is_in_flight = operation.state() == State::in_flight};
  for (Hold& hold : holds_of(operation)) {
    if (hold.until > now) {
      hint.fences.push_back(std::move(hold.fence));
    }
  }
  if (!hint.is_in_flight) {
    passing_hints_.push_back(operation.id);
  }
}

const HeldLocks::Hint* HeldLocks::hint(OperationId id) const {
  const auto found = hints_.find(id);
  return found != hints_.end() ? &found->second : nullptr;
}

void Drawn::offer(Counters& last) const {
  // With none, a rule that takes one all the same makes a row that the unit of work refuses.
  const auto before_first = [this](Counter counter) {
    const auto& drawn = values.at(static_cast<std::size_t>(counter));
    return (drawn.empty() ? -1 : drawn.front()) - 1;
  };
  last.token = Token{before_first(Counter::token)};
  last.operation = OperationId{before_first(Counter::operation)};
  last.task = before_first(Counter::task);
}

void Drawn::take_up_to(const Counters& last) {
  const std::array<std::int64_t, counter_count> taken{number(last.token), number(last.operation),
                                                      last.task};
  for (std::size_t index = 0; index < counter_count; ++index) {
    for (auto& drawn = values.at(index); !drawn.empty() && drawn.front() <= taken.at(index);) {
      drawn.pop_front();
    }
  }
}

}  // namespace picket::ledger
