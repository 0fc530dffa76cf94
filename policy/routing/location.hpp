#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "policy/routing/route.hpp"

namespace picket {

/// How a client has addressed picket.
struct Front {
  std::string_view scheme;
  std::string_view authority;  // empty if it sent no Host
  std::string_view prefix;     // with its token, if it sent that in the path
};

/// The same place through picket, if `location` is a place on the route's upstream. A client that
/// followed it as it stands would walk around the fence.
std::optional<std::string> to_front(std::string_view location, const Route& route,
                                    const Front& front);

/// The same for a URL that may be a bare origin, which stays one.
std::optional<std::string> url_to_front(std::string_view url, const Route& route,
                                        const Front& front);

/// A Set-Cookie value whose Path and Domain cover through picket what they cover on the upstream,
/// if they must change for that.
std::optional<std::string> cookie_to_front(std::string_view cookie, const Route& route,
                                           const Front& front);

}  // namespace picket
