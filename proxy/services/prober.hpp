#pragma once

#include "proxy/ledger/commands/probes.hpp"
#include "proxy/services/services.hpp"

namespace picket {

/// Sends probes from one loop. No probe holds anything in the ledger while it is out.
class Prober {
 public:
  /// The longest that a probe may take, if its route's `timeout` is longer.
  static constexpr Duration longest = std::chrono::seconds(10);

  Prober(Services& services, http::Pool& pool) : services_(services), pool_(pool) {}

  /// Probes the operation now, and gives its state; nothing if a probe could prove nothing.
  Async<Checked<std::optional<State>>> probe(OperationId id, Duration patience = longest);
  /// Probes operations as they come due, until the loop stops.
  Async<> keep_probing();
  /// The GET alone, for one who has a Slot.
  Async<Result<Response>> look(const config::Settings& settings, const Route& route,
                               const ProbePlan& plan, Duration patience);

 private:
  Async<Result<Response>> look_in_turn(const config::Settings& settings, const Route& route,
                                       const ProbePlan& plan, Duration patience);
  Async<Checked<State>> carry_out(const ledger::ProbeOrder& order, Duration patience);
  Async<> carry_out_in_background(ledger::ProbeOrder order);

  Services& services_;
  http::Pool& pool_;
  ProbesOut in_background_;
};

}  // namespace picket
