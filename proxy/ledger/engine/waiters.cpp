#include "proxy/ledger/engine/waiters.hpp"

namespace picket::ledger {

void Waiters::park(Question& question, Wait wait) {
  std::vector<Topic> topics = std::move(wait.topics);
  Time until = std::min(wait.until, known(question.deadline));
  if (wait.line) {
    question.line = wait.line;
    lines_.emplace(*wait.line, question.arrival);
    if (lines_.lower_bound({*wait.line, 0})->second != question.arrival) {
      topics.clear();
      until = known(question.deadline);
    }
  }
  if (wait.own_topic) {
    topics.push_back(*wait.own_topic);
  }
  for (const Topic topic : topics) {
    by_topic_.emplace(topic, question.arrival);
  }
  by_time_.emplace(until, question.arrival);
  parked_.emplace(question.arrival, Parked{&question, std::move(topics), until});
}

Question* Waiters::take(std::uint64_t arrival) {
  const Parked parked = std::move(parked_.extract(arrival).mapped());
  for (const Topic topic : parked.topics) {
    by_topic_.erase({topic, arrival});
  }
  by_time_.erase({parked.until, arrival});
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

Waiters::Questions Waiters::take_next_after(const Question& answered) {
  if (!answered.line) {
    return {};
  }
  lines_.erase({*answered.line, answered.arrival});
  const auto first = lines_.lower_bound({*answered.line, 0});
  const bool is_waiting = first != lines_.end() && first->first == *answered.line &&
                          first->second > answered.arrival && parked_.contains(first->second);
  return is_waiting ? Questions{take(first->second)} : Questions();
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
