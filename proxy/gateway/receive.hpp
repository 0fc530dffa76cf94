#pragma once

#include <memory>

#include "policy/routing/forwarding.hpp"
#include "policy/routing/read.hpp"
#include "proxy/config/settings.hpp"
#include "proxy/http/exchange.hpp"
#include "proxy/http/spool.hpp"

namespace picket::gateway {

/// A request that the rules have read. Later phases only use up its body, or give it its step's
/// key. It is shared, since an attempt can outlive the exchange with its client.
struct Received : Reading {
  Received(RequestHead&& head, const std::optional<Body>& at_hand,
           std::shared_ptr<const config::Settings> in_force, RecentDigests& recent_digests)
      : Reading(std::move(head), at_hand, in_force->routes, in_force->secrets, &recent_digests),
        settings(std::move(in_force)) {}

  std::shared_ptr<const config::Settings> settings;  // that the reading points into
  std::optional<http::Spool> body;                   // if all of it has been taken from the client
  net::Share excerpt_room;

  const Route& route() const { return request.route(); }
};

/// Reads the request by the rules, and takes its body if they or the ledger need that. The result's
/// `next` is never NeedsBody.
Async<std::shared_ptr<Received>> receive(http::Exchange& client,
                                         std::shared_ptr<const config::Settings> settings,
                                         http::SpoolSpace& space, RecentDigests& recent_digests);

/// Whether a body is quick enough to decode and parse on the loop. Even a short one can decode to a
/// very long one.
bool is_light(const Headers& headers, std::string_view body);

Peer peer_of(http::Exchange& client);

/// Has the upstream's trailers follow the last part of the answer to `request`.
void end_with(Headers trailers, const Request& request, http::Exchange& client);

}  // namespace picket::gateway
