// Tells the ledger what a claim has heard of, and what it has not after all.

#pragma once

#include "proxy/gateway/receive.hpp"
#include "proxy/services/unheard.hpp"

namespace picket::gateway {

/// Passes on a request's Picket-Heard.
Async<std::optional<Refusal>> report_heard(ledger::Ledger& ledger, const Received& received);

/// While it lasts, reports a write as unheard once its client leaves before the answer has begun.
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
