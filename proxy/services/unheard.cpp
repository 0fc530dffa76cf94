#include "proxy/services/unheard.hpp"

#include "proxy/ledger/commands/reruns.hpp"

namespace picket {

Async<> report_unheard(ledger::Ledger& ledger, OperationId operation, Token token) {
  const ledger::Unheard unheard{operation, token};
  while (true) {
    const auto noted = co_await ledger.ask(ledger::report_unheard, unheard);
    if (noted || !noted.error().should_retry || net::Loop::current().is_stopping()) {
      co_return;
    }
    co_await net::sleep({.span = Duration{100}});
  }
}

}  // namespace picket
