#pragma once

#include "policy/routing/request.hpp"

namespace picket {

// Frameworks let a request name another method, or even another path, than its first line does.

bool is_override_header(std::string_view name);

/// Of `_method` in a query.
enum class Spellings : std::uint8_t { usual, all };

/// The methods that the request's head asks the upstream to use in place of its own.
std::vector<std::string> method_overrides(const Request& request, Spellings which = Spellings::all);

/// The first of each set of methods that the routes serve alike. A request can name thousands, and
/// routing each would read its path as often.
std::vector<std::string> routed_apart(std::span<const std::string> methods, const Routes& routes);

/// The header, if any, in which a write names another path that an enforced route guards, or a
/// request names any other path for which it would have a lent credential.
std::optional<std::string_view> header_to_guarded_route(const Request& request,
                                                        const Routes& routes);

/// Refuses an override in the head that leads to another route.
std::optional<Refusal> check_overrides(const Request& request, const Routes& routes);

/// Whether a `_method` in the request's body could lead to another route, or remove a guarded one's
/// folder.
bool may_override_in_body(const Request& request, const Routes& routes);

/// Refuses a `_method` that does. That stands even on an observed route, if the other is enforced.
std::optional<Refusal> check_body_overrides(Request& request, const Parts& parts,
                                            const Routes& routes);

}  // namespace picket
