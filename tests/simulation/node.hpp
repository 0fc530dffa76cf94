#pragma once

#include <memory>
#include <vector>

#include "tests/simulation/oracle.hpp"
#include "tests/simulation/process.hpp"

namespace picket::simulation {

/// In place of a process's gateway and API: the few steps that they take with the engine's answers.
class Node {
 public:
  Node(World& world, Database& database, Oracle& oracle, int number);

  void add_tasks();
  /// A call arrives. A node that is down says nothing.
  void receive(const Call& call, const Respond& respond);

  bool has_attempts() const { return !flights_.empty(); }

  Process process;

 private:
  void claim(const Call& call, const Respond& respond);
  void renew(const Call& call, const Respond& respond);
  void end_claim(const Call& call, const Respond& respond);
  void admit(const Call& call, const Respond& respond);
  void refuse(const Call& call, const Refusal& refusal, const Respond& respond);
  void replay(const Call& call, const Admission& admission, const Respond& respond);
  void read(const Call& call, const Respond& respond);
  void consult(const std::shared_ptr<Petition>& petition, const Respond& respond);

  void begin_attempt(const std::shared_ptr<Flight>& flight);
  void send(const std::shared_ptr<Flight>& flight);
  void end_attempt(const std::shared_ptr<Flight>& flight, State state);
  void record(const std::shared_ptr<Flight>& flight, State state);
  void doubt(Flight& flight) const;
  void lose_attempts();

  World& world_;
  Oracle& oracle_;
  std::vector<std::shared_ptr<Flight>> flights_;
};

}  // namespace picket::simulation
