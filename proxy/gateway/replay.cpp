#include "proxy/gateway/replay.hpp"

#include "policy/message/coding.hpp"
#include "proxy/gateway/forwarding.hpp"
#include "proxy/net/offload.hpp"

namespace picket::gateway {
namespace {

/// Gives the head for this client, and puts the body into a spool, so that a slow client does not
/// keep a large one in memory.
Result<ResponseHead> prepare(const Passage& passage, const Response& recorded, http::Spool& body) {
  const std::optional<Response> recast = passage.protocol->recast(recorded);
  const Response& response = recast ? *recast : recorded;
  ResponseHead head = response.head;
  if (!accepts_codings(passage.request.head.headers, head.headers)) {
    std::optional<Error> no_room;
    const auto keep = [&](std::string_view piece) { return no_room = body.append(piece); };
    if (!decode_body(head.headers, response.body, keep)) {
      forget_codings(head.headers);
      return head;
    }
    if (no_room) {
      return *no_room;
    }
    body.clear();  // what cannot be decoded goes as it came
  }
  if (auto error = body.append(response.body)) {
    return *error;
  }
  return head;
}

}  // namespace

Async<std::optional<Refusal>> replay(Passage& passage, Admission admission,
                                     http::Exchange& client) {
  passage.body.clear();
  http::Spool body(passage.services.spool_space);
  Result<ResponseHead> head = Error{};
  const std::function<void()> work = [&] { head = prepare(passage, *admission.response, body); };
  // Even a short body can decode to a very long one.
  const Response& recorded = *admission.response;
  if (recorded.body.size() < net::least_offloaded_bytes && !recorded.head.headers.is_coded()) {
    work();
  } else {
    co_await net::offload(work);
  }
  admission.response.reset();
  if (!head) {
    co_return Refusal(Code::overloaded, head.error().message).about(admission.ticket.operation);
  }

  adapt_head(*head, passage, client);
  head->headers.set("Idempotent-Replayed", "true");
  head->headers.set("Picket-Operation", to_string(admission.ticket.operation));
  if (admission.is_stale) {
    head->headers.set("Picket-Stale-Token", "true");
  }
  passage.log.outcome = telemetry::Outcome::replayed;
  passage.log.operation = admission.ticket.operation;
  co_await client.send(std::move(*head), body, body.size());
  co_return std::nullopt;
}

}  // namespace picket::gateway
