#pragma once

#include "policy/routing/intent.hpp"

namespace picket {

// What a proxy changes in the heads that go through it (RFC 9110, section 7.6).

/// What only a request's connection knows.
struct Peer {
  std::string_view address;
  bool is_tls = false;
  bool awaits_invitation = false;  // it holds its body back until it is told to go on
};

/// The head that the upstream gets.
RequestHead upstream_head(const Request& request, const Intent& intent, const Peer& client);
/// The same for a probe of one of the route's writes.
RequestHead probe_head(const Route& route, const ProbePlan& plan);

/// Makes an answer's head fit for this client: a place on the upstream becomes the same place
/// through picket.
void adapt_head(ResponseHead& head, const Request& request, const Peer& client);
/// The same for trailers, or the headers of an interim answer.
void adapt_fields(Headers& fields, const Request& request, const Peer& client);

/// The refusal for a request that is no operation, once some of it may have reached the upstream.
/// Nothing would keep the retry of a write from being a second one.
Refusal after_sending(Refusal refusal, const Request& request, const Intent& intent);

/// picket's own answer to a request that has run out of hops, or is going round in a loop.
std::optional<Checked<Response>> answer_as_last_hop(const RequestHead& head);

}  // namespace picket
