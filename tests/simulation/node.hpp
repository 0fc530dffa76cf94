#pragma once

#include <map>
#include <memory>
#include <vector>

#include "proxy/ledger/engine/engine.hpp"
#include "tests/simulation/database.hpp"
#include "tests/simulation/oracle.hpp"

namespace picket::simulation {

/// One picket process: the real engine, and in place of the gateway and the API the few steps that
/// they take with its answers.
class Node {
 public:
  Node(World& world, Database& database, Oracle& oracle);

  void start();
  void add_tasks();
  /// A call arrives. A node that is down says nothing.
  void receive(const Call& call, const Respond& respond);
  /// An operator resolves each open operation of which the upstream can tell the truth.
  void reconcile();

  bool has_attempts() const { return !flights_.empty(); }

  void crash();
  void crash_in_commit();
  void pause(Duration span);
  void cut_off(Duration span);
  void fail_next_commit() { faults_.fails_next_commit = true; }

 private:
  struct Errand {
    std::unique_ptr<ledger::Question> question;
    Action hand_back;
  };

  /// The action, to be done only in this life of the process, and not while it is paused.
  Action in_this_life(Action action);
  void later(Duration span, Action action) { world_.after(span, in_this_life(std::move(action))); }
  void plan_turn(Duration span);
  void turn();
  void log(const std::string& line);

  template <class Kind, class Then>
  void ask(Kind kind, std::shared_ptr<typename Kind::Request> request, Duration patience,
           Then then);

  void claim(const Call& call, const Respond& respond);
  void renew(const Call& call, const Respond& respond);
  void end_claim(const Call& call, const Respond& respond);
  void admit(const Call& call, const Respond& respond);
  void read(const Call& call, const Respond& respond);

  void begin_attempt(const std::shared_ptr<Flight>& flight);
  void send(const std::shared_ptr<Flight>& flight);
  void end_attempt(const std::shared_ptr<Flight>& flight, State state);
  void record(const std::shared_ptr<Flight>& flight, State state);
  void doubt(Flight& flight) const;

  World& world_;
  Database& database_;
  Oracle& oracle_;
  const std::size_t number_ = database_.listeners.size();
  LinkFaults faults_;
  int life_ = 0;
  Duration paused_until_{};
  bool dies_with_commit_ = false;

  std::unique_ptr<Link> link_;
  std::unique_ptr<ledger::Engine> engine_;  // null while it is down
  std::map<const ledger::Question*, Errand> errands_;
  std::vector<ledger::Question*> arrivals_;
  std::vector<std::shared_ptr<Flight>> flights_;
  Duration next_turn_ = forever;
};

}  // namespace picket::simulation
