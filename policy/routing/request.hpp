#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/access.hpp"
#include "policy/message/message.hpp"
#include "policy/routing/carrier.hpp"
#include "policy/routing/route.hpp"

namespace picket {

inline constexpr std::string_view token_header = "Fencing-Token";
inline constexpr std::string_view fence_header = "Fencing-Name";
inline constexpr std::string_view access_header = "Picket-Access";

/// Whether a request with this method may change anything.
bool is_write(std::string_view method);

/// What a request is held to, by its protocol.
enum class Checks : std::uint8_t { none, read, fences, all };

/// What a protocol with calls of its own inside HTTP has found in a request.
struct RpcCall {
  std::string id;                 // what its answers must repeat, as JSON
  std::optional<Digest> name;     // of this call, among those of all clients
  Digest round;                   // which step of the call it is
  std::string state;              // that the server gave the client for this step
  std::optional<Digest> cancels;  // another call's name
  bool resumes = false;           // its answer may bring the result of another call
};

class RecentDigests;

/// A request's head, and where it leads.
struct Request {
  RequestHead head;
  Place place;            // has no route if the request was refused before that was found
  std::string origin;     // the scheme and the actual host, if it is for one
  std::string_view base;  // the upstream's base path, if the target came with that
  std::optional<Carried> carried;
  std::optional<Target> destination;  // a second target, to which it moves or copies
  std::vector<Place> other_places;    // the paths that it acts on, if they are not just its own
  RpcCall call;
  const Caller* caller = nullptr;
  RecentDigests* recent_digests = nullptr;  // of the thread that reads it, if that has them
  Checks checks = Checks::none;
  bool is_observed = false;

  const Route& route() const { return *place.route; }
  const Protocol& protocol() const { return *route().protocol; }
  std::span<const Place> places() const {
    return other_places.empty() ? std::span(&place, 1) : other_places;
  }
  bool has_token() const { return carried || head.headers.has(token_header); }
  bool asks_for_websocket() const;
  /// By its method, route and protocol. A route that only reads has no say in other paths.
  bool may_write() const {
    return (is_write(head.method) || (route().writes_by_get && head.method == "GET")) &&
           checks != Checks::read && (!route().only_reads || !other_places.empty());
  }

  /// Finds the route. `routes` must outlive the request.
  std::optional<Refusal> locate(const Parts& parts, const Routes& routes);
  /// The place of another path that it acts on, as if it asked for that without a body.
  Place place_of(std::string_view method, Target target, const Routes& routes) const;
};

}  // namespace picket
