#include "proxy/ledger/waiters.hpp"

namespace picket::ledger {

void Waiters::park(Command& command, Wait wait) {
  std::vector<Topic> topics = std::move(wait.topics);
  Time until = std::min(wait.until, known(command.deadline));
  if (wait.line) {
    command.line = wait.line;
    lines_.emplace(*wait.line, command.arrival);
    if (lines_.lower_bound({*wait.line, 0})->second != command.arrival) {
      topics.clear();
      until = known(command.deadline);
    }
  }
  if (wait.own_topic) {
    topics.push_back(*wait.own_topic);
  }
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

Waiters::Commands Waiters::take_next_after(const Command& answered) {
  if (!answered.line) {
    return {};
  }
  lines_.erase({*answered.line, answered.arrival});
  const auto first = lines_.lower_bound({*answered.line, 0});
  const bool is_waiting = first != lines_.end() && first->first == *answered.line &&
                          first->second > answered.arrival && parked_.contains(first->second);
  return is_waiting ? Commands{take(first->second)} : Commands();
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
