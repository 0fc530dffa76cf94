#pragma once

#include "policy/routing/answer.hpp"
#include "proxy/gateway/event_feed.hpp"
#include "proxy/services/services.hpp"

namespace picket::gateway {

/// Watches a stream that a client has taken up again, for the result of the call that began it.
class Resumption {
 public:
  Resumption(Services& services, const Request& request, const ResponseHead& head)
      : ledger_(services.ledger),
        request_(request),
        answer_(request, head),
        feed_(answer_, services.spool_space) {}

  /// Records a result that ends in this piece. If that fails, the client must not get the piece.
  Async<bool> see(std::string_view piece, const net::Stream& client);

 private:
  ledger::Ledger& ledger_;
  const Request& request_;
  Answer answer_;
  EventFeed feed_;
};

}  // namespace picket::gateway
