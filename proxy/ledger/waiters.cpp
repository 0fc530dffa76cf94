#include "proxy/ledger/waiters.hpp"

namespace picket::ledger {

void Waiters::park(Command& command, std::vector<Topic> topics, Time until) {
  for (const Topic topic : topics) {
    by_topic_.emplace(topic, command.arrival);
  }
  by_time_.emplace(until, command.arrival);
  parked_.emplace(command.arrival, Parked{&command, std::move(topics), until});
}

Command* Waiters::take(std::uint64_t arrival) {
  const Parked parked = std::move(parked_.extract(arrival).mapped());
  for (const Topic topic : parked.topics) {
    by_topic_.erase({topic, arrival});
  }
  by_time_.erase({parked.until, arrival});
  return parked.command;
}

Waiters::Commands Waiters::take_waiting_for(Topic topic) {
  Commands taken;
  for (auto next = by_topic_.lower_bound({topic, 0});
       next != by_topic_.end() && next->first == topic; next = by_topic_.lower_bound({topic, 0})) {
    taken.push_back(take(next->second));
  }
  return taken;
}

Waiters::Commands Waiters::take_due(Time now) {
  Commands taken;
  while (next_due() <= now) {
    taken.push_back(take(by_time_.begin()->second));
  }
  return taken;
}

Waiters::Commands Waiters::take_if(const std::function<bool(const Command&)>& is_wanted) {
  Commands taken;
  for (auto next = parked_.begin(); next != parked_.end();) {
    const Command& command = *(next++)->second.command;
    if (is_wanted(command)) {
      taken.push_back(take(command.arrival));
    }
  }
  return taken;
}

}  // namespace picket::ledger
