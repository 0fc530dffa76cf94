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
/// refusal that it gets if it is never run again. Each stands in a line, of which only the head
/// watches for changes, so the cost of one does not grow with the line.
class Waiters {
 public:
  using Questions = std::vector<Question*>;

  /// Each of these removes the questions that it returns.

  /// Gives those who follow in the line that the question has left for this one.
  Questions park(Question& question, const Wait& wait);
  /// The same for a question that has its answer.
  Questions leave(Question& question);

  Questions take_waiting_for(Topic topic);
  Questions take_due(Time now);
  /// The heads of so many lines, going on from where the last call ended.
  Questions take_some_heads(std::size_t most);
  Questions take_if(const std::function<bool(const Question&)>& is_wanted);

  Time next_due() const { return by_time_.empty() ? never : by_time_.begin()->first; }
  std::size_t size() const { return parked_.size(); }

 private:
  using Index = std::set<std::pair<Topic, std::uint64_t>>;

  struct Parked {
    Question* question;
    std::vector<Topic> topics;
    Time until;
  };

  Question* take(std::uint64_t arrival);
  bool has_one_before(Topic line, const Question& question) const;

  std::map<std::uint64_t, Parked> parked_;
  Index by_topic_;
  Index by_line_;
  std::set<std::pair<Time, std::uint64_t>> by_time_;
  Topic last_polled_{};
};

}  // namespace picket::ledger
