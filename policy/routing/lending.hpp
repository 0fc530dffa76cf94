#pragma once

#include <optional>
#include <string>

#include "policy/routing/request.hpp"

// A route's `set_headers` lends its clients a credential, for what the route takes and no more.
namespace picket {

/// Refuses a request to such a route that could read the credential back, or take it to another
/// path, or that a web page may have made.
std::optional<Refusal> check_borrower(const Request& request, const Routes& routes);

/// Replaces the headers that the route sets.
inline void lend(const Route& route, Headers& headers) {
  for (std::size_t index = 0; index < route.set_headers.size(); ++index) {
    headers.set(route.set_headers[index].name, route.set_headers[index].value);
  }
}

/// An upstream's text without the values of these headers, which it may repeat.
std::string without_values(std::string text, const Headers& lent);

}  // namespace picket
