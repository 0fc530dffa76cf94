#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "proxy/ledger/engine/heartbeats.hpp"
#include "proxy/ledger/engine/question.hpp"
#include "proxy/ledger/engine/transaction.hpp"
#include "proxy/ledger/engine/upkeep.hpp"
#include "proxy/ledger/engine/waiters.hpp"
#include "proxy/ledger/limits.hpp"

namespace picket::ledger {

/// Runs batches of questions, each batch in one transaction, and parks those that must wait.
/// It has no thread and no clock of its own, so a test can drive it step by step.
class Engine {
 public:
  struct Turn {
    std::vector<Question*> answered;
    Duration rest{};  // how long until the next turn is due, if nothing arrives
  };

  /// Joins the ledger as a new node. Unless it is shared, all others are dead, so this closes what
  /// they left open. `log` is told of the store's failures and damage. Throws StoreError.
  Engine(Store& store, const Limits& limits, Log log);

  /// `uptime` is from a clock that never steps, and that runs on while the process is paused.
  Turn turn(std::span<Question* const> arrivals, Duration uptime);

  /// After a turn's answers have been handed on: as `Store::work_ahead`.
  void work_ahead() {
    if (is_working_) {
      store_.work_ahead();
    }
  }

  /// Wakes, for the next turn, those who wait for what another node has changed. True if any do.
  bool hear(std::span<const Topic> topics);

  /// Whether an attempt that this node has admitted may still go out. Safe on any thread.
  bool may_send(const Ticket& ticket, Duration uptime) const;

  /// From the next turn on, whoever would wait is refused at once.
  void stop_waiting() { is_stopping_ = true; }

  bool is_working() const { return is_working_; }
  /// Whether it starts nothing, as its disk is nearly full.
  bool is_full() const { return transaction_.room.is_reserve; }
  /// What was left, at the last turn, of the pause after lost commits.
  Duration pause_left() const;
  std::size_t waiters() const { return waiters_.size(); }

 private:
  void begin_whole();
  void begin();
  void commit();
  void transact(Duration uptime);
  void keep_house(Duration uptime);
  bool may_run(const Question& question);
  void name_ready(Needs& needs);
  void name_group(Needs& needs) const;
  void run(Question& question);
  void wait(Question& question, Wait wait);
  void answer(Question& question);
  void wake(const Waiters::Questions& questions);
  void wake_for_changes();
  void note_room();
  void recover();
  void fail(const std::string& cause, Duration uptime);
  void refuse_everyone();

  Store& store_;
  Limits limits_;
  Log log_;
  Transaction transaction_;
  Waiters waiters_;
  Cluster* const cluster_ = store_.cluster();
  Heartbeats heartbeats_;
  std::vector<Topic> notifications_;  // for the other nodes
  bool wants_whole_ledger_ = false;
  std::map<std::uint64_t, Question*> ready_;  // in order of arrival
  // On a shared ledger, rows are fetched for a group of the ready at a time.
  std::vector<Question*> group_;
  std::unordered_set<const Question*> fetched_for_;  // in this transaction
  std::vector<Question*> blocked_;                   // ready in the next
  std::vector<Question*> answered_;
  std::uint64_t arrivals_ = 0;
  Duration next_upkeep_{};
  // While upkeep is behind, it takes each idle turn, and does two rows for each question that
  // arrives.
  bool is_behind_ = false;
  std::uint64_t next_slice_ = 0;
  bool is_stopping_ = false;

  bool is_working_ = true;
  Duration next_recovery_{};
  std::vector<Ticket> unsent_;  // admitted by a commit that failed, and so perhaps on record
};

}  // namespace picket::ledger
