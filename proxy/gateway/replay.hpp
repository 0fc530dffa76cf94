#pragma once

#include "policy/state/admission.hpp"
#include "proxy/gateway/receive.hpp"
#include "proxy/services/services.hpp"
#include "proxy/telemetry/request_log.hpp"

namespace picket::gateway {

/// The memory that a replay needs and cannot have at once. Its answer has been dropped, so that
/// nothing is held while it waits: the ledger is to be asked again once the memory is taken.
struct Shortage {
  net::Budget* budget;
  std::uint64_t bytes;
};

/// Answers with the recorded response. `room` is what was taken after a Shortage. A refusal is left
/// to the caller to send.
Async<Result<telemetry::Served, Shortage>> replay(Received& received, Admission admission,
                                                  net::Share room, Services& services,
                                                  http::Exchange& client);

}  // namespace picket::gateway
