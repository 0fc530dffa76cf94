#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "proxy/ledger/command.hpp"
#include "proxy/ledger/limits.hpp"
#include "proxy/ledger/transaction.hpp"
#include "proxy/ledger/waiters.hpp"

namespace picket::ledger {

/// Runs batches of commands, each batch in one transaction, and parks those that must wait.
/// It has no thread and no clock of its own, so a test can drive it step by step.
class Engine {
 public:
  struct Turn {
    std::vector<Command*> answered;
    Duration rest{};  // how long until the next turn is due, if nothing arrives
  };

  /// Told of each failure of the store, and of its return.
  using Log = std::function<void(const std::string&)>;

  /// Joins the ledger as a new node, and closes what dead ones left open. Throws StoreError.
  Engine(Store& store, const Limits& limits, Log log);

  /// `uptime` is from a steady clock.
  Turn turn(std::span<Command* const> arrivals, Duration uptime);

  /// From the next turn on, whoever would wait is refused at once.
  void stop_waiting() { is_stopping_ = true; }

  bool is_working() const { return is_working_; }
  std::size_t waiters() const { return waiters_.size(); }

 private:
  void transact(Duration uptime);
  void run(Command& command);
  void answer(Command& command);
  void wake(const Waiters::Commands& commands);
  void wake_for_changes();
  void recover();
  void fail(const std::string& cause, Duration uptime);
  void refuse_everyone();

  Store& store_;
  Limits limits_;
  Log log_;
  Transaction transaction_;
  Waiters waiters_;
  std::map<std::uint64_t, Command*> ready_;  // in order of arrival
  std::vector<Command*> answered_;
  std::uint64_t arrivals_ = 0;
  Duration next_upkeep_{};
  bool is_stopping_ = false;

  bool is_working_ = true;
  Duration next_recovery_{};
  std::vector<Ticket> unsent_;  // admitted by a commit that failed, and so perhaps on record
};

}  // namespace picket::ledger
