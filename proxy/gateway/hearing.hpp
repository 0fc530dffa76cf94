// Tells the ledger what a claim has heard of, and what it has not after all.

#pragma once

#include "proxy/gateway/receive.hpp"
#include "proxy/ledger/ledger.hpp"

namespace picket::gateway {

/// Passes on a request's Picket-Heard.
Async<std::optional<Refusal>> report_heard(ledger::Ledger& ledger, const Received& received);

/// Tries until the ledger has it, or picket stops.
Async<> report_unheard(ledger::Ledger& ledger, OperationId operation, Token token);

/// Reports that at once if the client leaves before its answer has begun, for as long as it lasts.
/// The client's next request may be the same write in other words.
class LeavingWatch {
 public:
  LeavingWatch(ledger::Ledger& ledger, http::Exchange& client, OperationId operation, Token token);
  LeavingWatch(const LeavingWatch&) = delete;
  LeavingWatch& operator=(const LeavingWatch&) = delete;
  ~LeavingWatch() { stream_.on_leaving(nullptr); }

 private:
  net::Stream& stream_;
};

}  // namespace picket::gateway
