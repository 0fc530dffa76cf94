#pragma once

#include <optional>
#include <vector>

#include "policy/state/probing.hpp"
#include "proxy/ledger/command.hpp"

namespace picket::ledger {

/// An operation that the asker is now to probe.
struct ProbeOrder {
  Operation operation;
  Time began_at;
};

/// Nothing if no probe of it could prove anything.
Decision<std::optional<ProbeOrder>> take_probe(Transaction& transaction, const OperationId& id);
Decision<std::vector<ProbeOrder>> take_due_probes(Transaction& transaction,
                                                  const std::size_t& most);
/// Gives the operation's state afterwards.
Decision<State> report_probe(Transaction& transaction, const ProbeResult& result);

struct Before {
  OperationId operation = OperationId::none;
  std::optional<Observation> observation;
};

Decision<Done> record_before(Transaction& transaction, const Before& before);

}  // namespace picket::ledger
