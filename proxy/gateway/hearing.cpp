#include "proxy/gateway/hearing.hpp"

#include "proxy/ledger/commands/reruns.hpp"

namespace picket::gateway {

Async<std::optional<Refusal>> report_heard(ledger::Ledger& ledger, const Received& received) {
  const Intent& intent = received.intent;
  const ledger::Hearsay hearsay{{*received.request.caller, *intent.fence(), intent.token},
                                intent.heard};
  const auto noted = co_await ledger.ask(ledger::hear, hearsay);
  co_return noted ? std::nullopt : std::optional(noted.error());
}

LeavingWatch::LeavingWatch(ledger::Ledger& ledger, http::Exchange& client, OperationId operation,
                           Token token)
    : stream_(client.channel().stream()) {
  stream_.on_leaving([&ledger, &client, operation, token] {
    if (client.status() == 0) {
      net::Loop::current().spawn(report_unheard(ledger, operation, token));
    }
  });
}

}  // namespace picket::gateway
