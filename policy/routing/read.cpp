#include "policy/routing/read.hpp"

#include <fmt/core.h>

#include "policy/protocols/protocol.hpp"
#include "policy/routing/ambiguity.hpp"
#include "policy/routing/credential.hpp"
#include "policy/routing/fingerprint.hpp"
#include "policy/routing/forwarding.hpp"
#include "policy/routing/lending.hpp"
#include "policy/routing/named_host.hpp"
#include "policy/routing/overrides.hpp"
#include "policy/routing/probe_plan.hpp"
#include "policy/routing/rerun.hpp"

namespace picket {
namespace {

using Next = decltype(Reading::next);

bool is_observed_place(const Place& place) { return place.route->mode == Mode::observe; }

/// Whether the request is only observed. It is not if the upstream might take it for a write to an
/// enforced route: an observed route must not be a way round another's fence.
bool is_only_observed(const Request& request, const Routes& routes) {
  if (!is_observed_place(request.place) || header_to_guarded_route(request, routes)) {
    return false;
  }
  std::vector<Place> places = request.other_places;
  places.push_back(request.place);
  for (const std::string& method : routed_apart(method_overrides(request), routes)) {
    places.push_back(routes.relocate(request.place, request.head.method, method));
  }
  const bool may_lead_anywhere =
      plain_http().check(request, routes) || std::ranges::any_of(places, [](const Place& place) {
        return check_unambiguous(place).has_value();
      });
  const auto is_enforced = [](const Route& route) { return route.mode == Mode::enforce; };
  return std::ranges::all_of(places, is_observed_place) &&
         !(may_lead_anywhere && routes.has(is_enforced));
}

/// What is refused even on an observed route.
std::optional<Refusal> screen(Request& request, const Routes& routes,
                              std::span<const Secret> secrets) {
  const auto caller = identify_client(request.head.headers, request.route().access, secrets);
  if (!caller) {
    return caller.error();
  }
  request.caller = *caller;
  if (auto refusal = check_named_host(request, routes)) {
    return refusal;
  }
  if (auto refusal = request.route().lends() ? check_borrower(request, routes) : std::nullopt) {
    return refusal;
  }
  return check_confined(request, routes);
}

/// What becomes of a request whose route cannot be told, for now or at all.
Next read_unrouted(Request& request, const Routes& routes, std::span<const Secret> secrets) {
  const bool may_be_open =
      routes.has([](const Route& route) { return route.access == Access::open; });
  const auto caller =
      identify_client(request.head.headers, may_be_open ? Access::open : Access::required, secrets);
  if (!caller) {
    return caller.error();
  }
  request.caller = *caller;
  // It is forwarded all the same only if each route would do that, and in the same way.
  request.is_observed = !request.place.target.escapes_root && !check_named_host(request, routes) &&
                        !routes.has([&](const Route& route) {
                          return route.mode == Mode::enforce || route.lends() || route.client_tls ||
                                 (route.access == Access::required && may_be_open) ||
                                 route.upstream.url() != request.route().upstream.url();
                        });
  if (known(request.place.gap).kind == Gap::Kind::awaited) {
    return NeedsBody{Body::max_visible, true};
  }
  const auto refusal = check_unambiguous(request.place);
  return known(refusal);
}

std::optional<Refusal> read_intent(Request& request, const Parts& parts, const Routes& routes,
                                   Intent& intent) {
  const Checked<Checks> checks = request.protocol().read(request, parts, routes);
  if (!checks) {
    return checks.error();
  }
  request.checks = *checks;
  if (request.checks == Checks::none) {
    return std::nullopt;
  }
  request.is_observed =
      request.is_observed && std::ranges::all_of(request.other_places, is_observed_place);
  if (auto refusal = read_fencing(request, parts, intent)) {
    intent = {};
    return refusal;
  }
  intent.origin = request.origin;
  if (!intent.is_write || request.checks == Checks::fences ||
      request.is_observed != is_observed_place(request.place)) {
    return std::nullopt;
  }
  if (!request.is_observed) {
    intent.probe = plan_probe(parts, request.place, intent.fence());
    intent.call = request.call.name;
  }
  intent.round = request.call.round;
  return request.route().key == KeyRule::off ? std::nullopt : read_key(request, parts, intent);
}

/// The text by which the request's sender is known. It must never be stored or logged.
Checked<std::string> credential_for(const Request& request, const Parts& parts,
                                    const Intent& intent) {
  const Route& route = request.route();
  std::string credential;
  if (route.credential) {
    const auto named = route.credential->expand({parts, request.place});
    if (!named && !named.error().is_absence()) {
      return named.error().refusal(Code::bad_request, "who is asking cannot be told");
    }
    const bool names_anyone = named && named->size() > route.credential->literal_bytes();
    credential = names_anyone ? fmt::format("named {} {}", named->size(), *named) : "";
  }
  if (credential.empty()) {
    credential = request.protocol().credential(request, intent, Version::latest);
  }
  if (route.lends()) {
    credential.append("\nsecret ").append(request.caller->name);
  }
  return credential;
}

/// Gives a write what tells its retries from other requests.
void identify(const Request& request, const Parts& parts, const std::string& credential,
              Intent& intent) {
  const Protocol& protocol = request.protocol();
  const Fingerprints fingerprints = fingerprints_of(request, parts, intent.key);
  const std::string choices = choices_of(request);
  intent.identity = {with_choices(fingerprints.latest, choices),
                     conceal(credential, intent.key_hash)};
  intent.hints = hints_for(request, choices);
  intent.sender += std::hash<std::string>{}(credential) * 31;

  // For most requests the versions agree, and then nothing is hashed twice.
  const std::string first_credential = credential.empty() && !intent.first_key_hash
                                           ? ""
                                           : protocol.credential(request, intent, Version::first);
  const Identity first{
      fingerprints.first,
      first_credential == credential && !intent.first_key_hash
          ? intent.identity.credential
          : conceal(first_credential, intent.first_key_hash.value_or(intent.key_hash))};
  if (first != intent.identity) {
    intent.first_identity = first;
  }
}

std::optional<Refusal> read_identity(const Request& request, const Parts& parts, Intent& intent) {
  if (!intent.is_write) {
    return name_recorded_read(request, parts, intent);
  }
  const auto credential = credential_for(request, parts, intent);
  if (!credential) {
    return credential.error();
  }
  identify(request, parts, *credential, intent);
  return has_step(request, intent) ? read_step(request, parts, *credential, intent) : std::nullopt;
}

/// How many of a body's first bytes the route may keep.
std::uint64_t start_to_keep(const Route& route) {
  return std::max<std::uint64_t>(route.keep_request, route.step ? brief_bytes : 0);
}

bool needs_body(const Request& request, const Routes& routes) {
  return request.protocol().reads_body(request) ||
         (request.route().uses_body() && (request.may_write() || request.has_token())) ||
         may_override_in_body(request, routes);
}

/// The rest of what the ledger is told, for which the whole body must be there.
Next read_for_ledger(const Request& request, const Parts& parts, Intent& intent) {
  const Route& route = request.route();
  const bool is_compared = intent.key || has_step(request, intent) || is_recorded(request, intent);
  if (parts.body().is_awaited) {
    const bool compares_bytes = is_compared && (request.protocol().compares_by_value(parts) ||
                                                is_body_read_anew(request, parts));
    const std::uint64_t start = start_to_keep(route);
    return NeedsBody{route.max_body, compares_bytes || start > 0, is_compared, start};
  }
  if (parts.body().size > route.max_body) {
    return body_too_large(request);
  }
  if (auto refusal = is_compared ? read_identity(request, parts, intent) : std::nullopt) {
    return *refusal;
  }
  if (auto refusal = read_heard(request, intent)) {
    return *refusal;
  }
  if (route.keep_request > 0 && intent.is_write && !intent.is_observed) {
    intent.excerpt = Excerpt::of(request.place.target.query(), parts,
                                 std::min(route.keep_request, Excerpt::most_kept));
  }
  return Apply{};
}

Next read_next(Request& request, Intent& intent, const std::optional<Body>& body,
               const Routes& routes, std::span<const Secret> secrets) {
  const Parts parts(request.head.headers, body.value_or(Body{.is_awaited = true}));
  if (auto refusal = request.locate(parts, routes)) {
    return *refusal;
  }
  if (request.place.gap) {
    return read_unrouted(request, routes, secrets);
  }
  if (auto refusal = screen(request, routes, secrets)) {
    return *refusal;
  }
  if (auto own = answer_as_last_hop(request.head)) {
    return *own ? Next(**own) : own->error();
  }
  request.is_observed = is_only_observed(request, routes);
  if (auto refusal = check_unambiguous(request, routes)) {
    return *refusal;
  }
  const Route& route = request.route();
  if (!body && needs_body(request, routes)) {
    // It may yet turn out to be no operation, which max_body does not bind.
    return NeedsBody{std::max(route.max_body, Body::max_visible), true, true, start_to_keep(route)};
  }
  if (auto refusal = check_body_overrides(request, parts, routes)) {
    return *refusal;
  }
  if (auto refusal = read_intent(request, parts, routes, intent)) {
    return *refusal;
  }
  if (intent.access > route.access) {
    if (const auto caller = identify_client(request.head.headers, intent.access, secrets);
        !caller) {
      return caller.error();
    }
  }
  if (!intent.needs_ledger()) {
    return Pass{};
  }
  return read_for_ledger(request, parts, intent);
}

}  // namespace

Reading::Reading(RequestHead&& head, const std::optional<Body>& body, const Routes& routes,
                 std::span<const Secret> secrets, RecentDigests* recent_digests)
    : request{.head = std::move(head), .recent_digests = recent_digests},
      next(read_next(request, intent, body, routes.for_target(request.head.target), secrets)) {}

Reading read_request(RequestHead head, const std::optional<Body>& body, const Routes& routes,
                     std::span<const Secret> secrets) {
  return {std::move(head), body, routes, secrets};
}

Refusal body_too_large(const Request& request) {
  if (request.place.gap) {
    return Gap::of_large_body().refusal(Code::body_too_large, "the request's route cannot be told");
  }
  return {Code::body_too_large, fmt::format("the body is over this path's max_body, {}",
                                            format_size(request.route().max_body))};
}

}  // namespace picket
