#pragma once

#include <list>
#include <memory>
#include <vector>

#include "proxy/ledger/engine/engine.hpp"
#include "tests/simulation/commands.hpp"

namespace picket::simulation {

/// One picket process, as far as its ledger goes: the real engine, and the loop that gives it its
/// turns. It pauses and crashes, on a shared ledger also in the middle of a turn.
class Process {
 public:
  Process(World& world, Database& database, int its_number, Action on_crash);

  void start();
  void crash();
  void crash_in_commit() { link_->plan_crash(); }
  void pause(Duration span);
  void cut_off(Duration span);
  void fail_next_commit() { link_->fails_next_commit = true; }

  bool is_up() const { return is_up_; }
  bool has_pool_waiter() const;
  bool may_send(const Ticket& ticket) const { return engine_->may_send(ticket, world_.now()); }
  /// When the latest turn began, on the fastest clock.
  Duration turn_began() const { return turn_began_; }

  /// Does the action only in this life of the process, and not while it is paused.
  void later(Duration span, Action action);
  void at_commit(Action action) { link_->at_commit(std::move(action)); }

  /// `decided` hears of a yes inside its transaction, and `then` gets the answer after it.
  template <class Kind>
  void ask(Kind kind, std::shared_ptr<typename Kind::Request> request, Duration patience,
           typename Watched<Kind>::Decided decided, typename Watched<Kind>::Then then) {
    auto errand = std::make_unique<Watched<Kind>>(world_, *link_, kind, std::move(request),
                                                  patience, std::move(decided), std::move(then));
    arrivals_.push_back(errands_.emplace_back(std::move(errand)).get());
    plan_turn(world_.up_to(world_.pick({2ms, 40ms})));
  }

  const int number;

 private:
  void plan_turn(Duration span);
  void turn();
  void hear(const std::vector<Topic>& topics);
  void bury();
  void log(const std::string& line);

  World& world_;
  std::unique_ptr<Link> link_;
  Action on_crash_;
  int life_ = 0;
  bool is_up_ = false;

  std::unique_ptr<ledger::Engine> engine_;
  std::list<std::unique_ptr<Errand>> errands_;
  std::vector<ledger::Question*> arrivals_;
  std::vector<Topic> heard_;  // during this turn
  bool is_in_turn_ = false;
  Duration turn_began_{};
  Duration next_turn_ = forever;
};

}  // namespace picket::simulation
