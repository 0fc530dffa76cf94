#pragma once

#include <semaphore.h>

#include <deque>
#include <functional>
#include <map>
#include <thread>
#include <vector>

#include "policy/base/time.hpp"

namespace picket::simulation {

using Action = std::function<void()>;
using Condition = std::function<bool()>;

/// Simulated time. It does actions in their order, and an action can wait while later ones are
/// done, as picket's blocking calls must. It keeps its thread meanwhile, and another takes over.
/// Only the thread with the baton runs, so the system's scheduler decides nothing.
class Agenda {
 public:
  Duration now() const { return now_; }
  void after(Duration span, Action action);

  /// Both are for use inside an action. `wait` returns whether the condition was met in time.
  bool wait(Duration most, const Condition& is_met);
  void sleep(Duration span) {
    wait(span, [] { return false; });
  }

  /// Returns when no action is left, and none waits.
  void run();
  /// No further action begins.
  void stop();

 private:
  /// A thread's place to get the baton.
  class Hand {
   public:
    Hand() { ::sem_init(&semaphore_, 0, 0); }
    Hand(const Hand&) = delete;
    Hand& operator=(const Hand&) = delete;
    ~Hand() { ::sem_destroy(&semaphore_); }

    void give() { ::sem_post(&semaphore_); }
    void take() {
      while (::sem_wait(&semaphore_) != 0) {
      }
    }

   private:
    sem_t semaphore_{};  // GCC 12's std::binary_semaphore spins
  };

  struct Sleeper {
    Duration until;
    const Condition* is_met;
    Hand* hand;
  };

  void work();
  /// Null if an action comes first.
  Hand* wake_next();
  Hand* spare();
  void pass_to(Hand* next);

  Duration now_{};
  std::multimap<Duration, Action> actions_;
  std::vector<Sleeper> sleepers_;
  bool is_stopped_ = false;
  bool is_over_ = false;

  std::deque<Hand> hands_{1};
  Hand* running_ = &hands_.front();
  std::vector<Hand*> idle_;
  std::vector<std::jthread> threads_;
};

}  // namespace picket::simulation
