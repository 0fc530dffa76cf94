#include "proxy/gateway/replay.hpp"

#include "proxy/gateway/forwarding.hpp"

namespace picket::gateway {

Async<std::optional<Refusal>> replay(Passage& passage, Admission admission,
                                     http::Exchange& client) {
  passage.body.clear();
  ResponseHead head = admission.response->head;
  // From a spool, so that a slow client does not keep a large body in memory.
  http::Spool body(passage.services.spool_space);
  if (const auto error = body.append(admission.response->body)) {
    co_return Refusal(Code::overloaded, error->message).about(admission.ticket.operation);
  }
  admission.response.reset();

  adapt_head(head, passage, client);
  head.headers.set("Idempotent-Replayed", "true");
  head.headers.set("Picket-Operation", to_string(admission.ticket.operation));
  if (admission.is_stale) {
    head.headers.set("Picket-Stale-Token", "true");
  }
  passage.visit.outcome = telemetry::Outcome::replayed;
  passage.visit.operation = admission.ticket.operation;
  co_await client.send(std::move(head), body, body.size());
  co_return std::nullopt;
}

}  // namespace picket::gateway
