#pragma once

#include "proxy/gateway/passage.hpp"

// What a proxy changes in the heads that go through it (RFC 9110, section 7.6).

namespace picket::gateway {

/// The head that the upstream gets.
RequestHead upstream_head(const Passage& passage, http::Exchange& client);

/// How the body is framed for the upstream.
http::Framing upstream_framing(const Passage& passage, http::Exchange& client);

/// Takes from the upstream's head what concerns its connection only, and dates it.
void accept_head(ResponseHead& head);

/// Makes an accepted or recorded head fit for this client: a location on the upstream becomes the
/// same location through picket.
void adapt_head(ResponseHead& head, const Passage& passage, http::Exchange& client);

/// picket's own answer to a request that has run out of hops, or is going round in a loop.
std::optional<Checked<Response>> answer_as_last_hop(const RequestHead& head);

}  // namespace picket::gateway
