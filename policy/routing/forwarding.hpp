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

/// Makes an answer's head fit for this client: a location on the upstream becomes the same location
/// through picket.
void adapt_head(ResponseHead& head, const Request& request, const Peer& client);

/// picket's own answer to a request that has run out of hops, or is going round in a loop.
std::optional<Checked<Response>> answer_as_last_hop(const RequestHead& head);

}  // namespace picket
