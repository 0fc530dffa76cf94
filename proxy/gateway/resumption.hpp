#pragma once

#include "policy/routing/answer.hpp"
#include "proxy/ledger/ledger.hpp"

namespace picket::gateway {

/// Watches a stream that a client has taken up again, for the result of the call that began it.
class Resumption {
 public:
  Resumption(ledger::Ledger& ledger, const Request& request, const ResponseHead& head)
      : ledger_(ledger), request_(request), answer_(request, head) {}

  /// Records a result that ends in this piece. If that fails, the client must not get the piece.
  Async<bool> see(std::string_view piece);

 private:
  ledger::Ledger& ledger_;
  const Request& request_;
  Answer answer_;
};

}  // namespace picket::gateway
