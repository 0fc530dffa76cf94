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

/// A request's head, and where it leads.
struct Request {
  RequestHead head;
  Place place;  // has no route if the request was refused before that was found
  std::optional<Carried> carried;
  std::optional<Target> destination;  // a second target, to which it moves or copies
  std::vector<Place> other_places;    // the paths that it acts on, if they are not just its own
  std::string call_id;                // what its protocol's answers must repeat, if anything
  const Caller* caller = nullptr;
  bool is_checked = false;  // by its protocol, it may be a write or carry a token
  bool is_observed = false;

  const Route& route() const { return *place.route; }
  const Protocol& protocol() const { return *route().protocol; }
  std::span<const Place> places() const {
    return other_places.empty() ? std::span(&place, 1) : other_places;
  }
  bool has_token() const { return carried || head.headers.has(token_header); }
  bool asks_for_websocket() const;

  /// Finds the route from the head alone. `routes` must outlive the request.
  std::optional<Refusal> locate(const Routes& routes);
};

}  // namespace picket
