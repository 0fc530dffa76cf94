#pragma once

#include <optional>
#include <vector>

#include "policy/shares.hpp"
#include "policy/state/late_probes.hpp"
#include "policy/state/probing.hpp"
#include "proxy/ledger/commands/command.hpp"

namespace picket::ledger {

/// An operation that the asker is now to probe.
struct ProbeOrder {
  Operation operation;
  Time began_at;
};

/// Nothing if no probe of it could prove anything.
extern const Command<std::optional<ProbeOrder>, OperationId> take_probe;

struct DueProbes {
  std::vector<ProbeOrder> orders;
  bool has_more = false;  // that asking again soon may give
};

/// As many as their routes have turns for, beside those that are out.
extern const Command<DueProbes, ProbesOut> take_due_probes;
/// Gives the operation's state afterwards.
extern const Command<State, ProbeResult> report_probe;

struct Before {
  OperationId operation = OperationId::none;
  std::optional<Observation> observation;
};

extern const Command<Done, Before> record_before;

extern const Command<Done, LateProbe> arm_late;
extern const Command<Done, Clearance> clear_late;

}  // namespace picket::ledger
