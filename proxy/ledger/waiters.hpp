#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "proxy/ledger/command.hpp"

namespace picket::ledger {

/// The commands that are parked between transactions. Each keeps, as its answer so far, the refusal
/// that it gets if it is never run again.
class Waiters {
 public:
  using Commands = std::vector<Command*>;

  void park(Command& command, Wait wait);

  /// Each of these removes the commands that it returns.
  Commands take_waiting_for(Topic topic);
  /// For a command that has its answer: the next in its line, if it was in one.
  Commands take_next_after(const Command& answered);
  Commands take_due(Time now);
  Commands take_if(const std::function<bool(const Command&)>& is_wanted);

  Time next_due() const { return by_time_.empty() ? never : by_time_.begin()->first; }
  std::size_t size() const { return parked_.size(); }

 private:
  struct Parked {
    Command* command;
    std::vector<Topic> topics;
    Time until;
  };

  Command* take(std::uint64_t arrival);

  std::map<std::uint64_t, Parked> parked_;
  std::set<std::pair<Topic, std::uint64_t>> by_topic_;
  std::set<std::pair<Time, std::uint64_t>> by_time_;
  std::set<std::pair<Topic, std::uint64_t>> lines_;  // those that are woken keep their places
};

}  // namespace picket::ledger
