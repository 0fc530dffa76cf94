#include "proxy/gateway/replay.hpp"

#include "policy/message/aging.hpp"
#include "policy/message/coding.hpp"
#include "policy/protocols/protocol.hpp"
#include "proxy/net/offload.hpp"

namespace picket::gateway {
namespace {

/// Gives the head for this client, and puts the body into a spool, so that a slow client does not
/// keep a large one in memory.
Result<ResponseHead> prepare(const Request& retry, const Response& recorded, http::Spool& body) {
  const std::optional<Response> recast = retry.protocol().recast(retry, recorded);
  const Response& response = recast ? *recast : recorded;
  ResponseHead head = response.head;
  if (recast) {
    forget_codings(head.trailers);
  }
  if (!accepts_codings(retry.head.headers, head.headers)) {
    std::optional<Error> no_room;
    const auto keep = [&](std::string_view piece) { return no_room = body.append(piece); };
    if (!decode_body(head.headers, response.body, keep)) {
      forget_codings(head.headers);
      forget_codings(head.trailers);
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

Async<telemetry::Served> replay(const Request& retry, Admission admission, http::SpoolSpace& space,
                                http::Exchange& client) {
  const OperationId id = admission.ticket.operation;
  const Response& recorded = *admission.response;
  http::Spool body(space);
  Result<ResponseHead> head = Error{};
  const auto work = [&] { head = prepare(retry, recorded, body); };
  // Even a short body can decode to a very long one.
  co_await net::offload_if(
      recorded.body.size() >= net::least_offloaded_bytes || recorded.head.headers.is_coded(), work);
  admission.response.reset();
  if (!head) {
    co_return telemetry::Served{.refusal =
                                    Refusal(Code::overloaded, head.error().message).about(id)};
  }
  age_headers(head->headers, admission.age);
  adapt_head(*head, retry, peer_of(client));
  head->headers.set("Idempotent-Replayed", "true");
  head->headers.set("Picket-Operation", to_string(id));
  if (admission.is_stale) {
    head->headers.set("Picket-Stale-Token", "true");
  }
  co_await client.send(std::move(*head), body, body.size());
  co_return telemetry::Served{telemetry::Outcome::replayed, id};
}

}  // namespace picket::gateway
