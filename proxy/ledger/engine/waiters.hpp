#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "proxy/ledger/engine/question.hpp"

namespace picket::ledger {

/// The questions that are parked between transactions. Each keeps, as its answer so far, the
/// refusal that it gets if it is never run again.
class Waiters {
 public:
  using Questions = std::vector<Question*>;

  void park(Question& question, Wait wait);

  /// Each of these removes the questions that it returns.
  Questions take_waiting_for(Topic topic);
  /// For a question that has its answer: the next in its line, if it was in one.
  Questions take_next_after(const Question& answered);
  Questions take_due(Time now);
  Questions take_if(const std::function<bool(const Question&)>& is_wanted);

  Time next_due() const { return by_time_.empty() ? never : by_time_.begin()->first; }
  std::size_t size() const { return parked_.size(); }

 private:
  struct Parked {
    Question* question;
    std::vector<Topic> topics;
    Time until;
  };

  Question* take(std::uint64_t arrival);

  std::map<std::uint64_t, Parked> parked_;
  std::set<std::pair<Topic, std::uint64_t>> by_topic_;
  std::set<std::pair<Time, std::uint64_t>> by_time_;
  std::set<std::pair<Topic, std::uint64_t>> lines_;  // those that are woken keep their places
};

}  // namespace picket::ledger
