#include "proxy/ledger/engine/waiters.hpp"

namespace picket::ledger {

bool Waiters::has_one_before(Topic line, const Question& question) const {
  const auto first = by_line_.lower_bound({line, 0});
  return first != by_line_.end() && first->first == line && first->second < question.arrival;
}

Waiters::Questions Waiters::park(Question& question, const Wait& wait) {
  Questions followers = question.line == wait.line ? Questions() : leave(question);
  Parked parked{.question = &question, .until = known(question.deadline)};
  if (!has_one_before(wait.line, question)) {
    parked.topics.push_back(wait.topic);
    parked.until = std::min(parked.until, wait.until);
  }
  if (wait.own_topic) {
    parked.topics.push_back(*wait.own_topic);
  }
  for (const Topic topic : parked.topics) {
    by_topic_.emplace(topic, question.arrival);
  }
  by_time_.emplace(parked.until, question.arrival);
  by_line_.emplace(question.line.emplace(wait.line), question.arrival);
  parked_.emplace(question.arrival, std::move(parked));
  return followers;
}

// Two follow each one that leaves, so a whole line that can go does so in a few round trips.
Waiters::Questions Waiters::leave(Question& question) {
  const std::optional<Topic> line = std::exchange(question.line, std::nullopt);
  Questions followers;
  while (line && followers.size() < 2 && !has_one_before(*line, question)) {
    const auto next = by_line_.lower_bound({*line, 0});
    if (next == by_line_.end() || next->first != *line) {
      break;
    }
    followers.push_back(take(next->second));
  }
  return followers;
}

Question* Waiters::take(std::uint64_t arrival) {
  const Parked parked = std::move(parked_.extract(arrival).mapped());
  for (const Topic topic : parked.topics) {
    by_topic_.erase({topic, arrival});
  }
  by_time_.erase({parked.until, arrival});
  by_line_.erase({known(parked.question->line), arrival});
  return parked.question;
}

Waiters::Questions Waiters::take_waiting_for(Topic topic) {
  Questions taken;
  for (auto next = by_topic_.lower_bound({topic, 0});
       next != by_topic_.end() && next->first == topic; next = by_topic_.lower_bound({topic, 0})) {
    taken.push_back(take(next->second));
  }
  return taken;
}

Waiters::Questions Waiters::take_some_heads(std::size_t most) {
  std::set<std::uint64_t> heads;
  while (heads.size() < most && !by_line_.empty()) {
    auto next = by_line_.upper_bound({last_polled_, std::numeric_limits<std::uint64_t>::max()});
    next = next != by_line_.end() ? next : by_line_.begin();
    if (!heads.insert(next->second).second) {
      break;
    }
    last_polled_ = next->first;
  }
  Questions taken;
  for (const std::uint64_t arrival : heads) {
    taken.push_back(take(arrival));
  }
  return taken;
}

Waiters::Questions Waiters::take_due(Time now) {
  Questions taken;
  while (next_due() <= now) {
    taken.push_back(take(by_time_.begin()->second));
  }
  return taken;
}

Waiters::Questions Waiters::take_if(const std::function<bool(const Question&)>& is_wanted) {
  Questions taken;
  for (auto next = parked_.begin(); next != parked_.end();) {
    const Question& question = *(next++)->second.question;
    if (is_wanted(question)) {
      taken.push_back(take(question.arrival));
    }
  }
  return taken;
}

}  // namespace picket::ledger
