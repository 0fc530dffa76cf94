#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/base/time.hpp"
#include "policy/base/units.hpp"
#include "policy/json/pointer.hpp"
#include "policy/message/target.hpp"
#include "policy/routing/condition.hpp"
#include "policy/routing/origin_url.hpp"
#include "policy/routing/path_pattern.hpp"
#include "policy/routing/probe_rule.hpp"
#include "policy/routing/status_set.hpp"
#include "policy/routing/template.hpp"

namespace picket {

enum class Mode : std::uint8_t { enforce, observe };
enum class TokenRule : std::uint8_t { optional, required, claim, off };
enum class KeyRule : std::uint8_t { optional, required, off };
enum class ReplayTo : std::uint8_t { same_credential, anyone };
enum class HostRule : std::uint8_t { upstream, preserve };
enum class OnUnknown : std::uint8_t { hold, resend };
enum class OnReworded : std::uint8_t { refuse, replay, send };
enum class Access : std::uint8_t { open, required };
enum class EncodedSlash : std::uint8_t { either, data };
enum class Meaning : std::uint8_t { completed, not_applied, unknown, pending };

constexpr auto spellings(Mode /*tag*/) {
  return std::to_array<std::string_view>({"enforce", "observe"});
}
constexpr auto spellings(TokenRule /*tag*/) {
  return std::to_array<std::string_view>({"optional", "required", "claim", "off"});
}
constexpr auto spellings(KeyRule /*tag*/) {
  return std::to_array<std::string_view>({"optional", "required", "off"});
}
constexpr auto spellings(ReplayTo /*tag*/) {
  return std::to_array<std::string_view>({"same-credential", "anyone"});
}
constexpr auto spellings(HostRule /*tag*/) {
  return std::to_array<std::string_view>({"upstream", "preserve"});
}
constexpr auto spellings(OnUnknown /*tag*/) {
  return std::to_array<std::string_view>({"hold", "resend"});
}
constexpr auto spellings(OnReworded /*tag*/) {
  return std::to_array<std::string_view>({"refuse", "replay", "send"});
}
constexpr auto spellings(Access /*tag*/) {
  return std::to_array<std::string_view>({"open", "required"});
}
constexpr auto spellings(EncodedSlash /*tag*/) {
  return std::to_array<std::string_view>({"either", "data"});
}
constexpr auto spellings(Meaning /*tag*/) {
  return std::to_array<std::string_view>({"completed", "not_applied", "unknown", "pending"});
}

inline constexpr std::string_view key_header = "Idempotency-Key";

struct Upstream {
  bool is_tls = false;
  std::string host;  // a name or an address, without brackets
  std::uint16_t port = 0;
  std::string authority;  // as in a Host header
  std::string base_path;  // empty, or a path without a trailing slash

  /// It is an origin's own host, which has a capture. Each request fills that in.
  bool is_captured = false;

  std::string server_url() const { return (is_tls ? "https://" : "http://") + authority; }
  std::string url() const { return server_url() + base_path; }
  bool is(const HostPort& server) const { return server == HostPort::of(host, port); }
};

/// The files of the certificate that picket shows to an upstream.
struct ClientTls {
  std::string cert;
  std::string key;
};

/// A [[route.outcome]].
struct OutcomeRule {
  Condition when;
  Meaning is = Meaning::unknown;
};

class Protocol;
struct RefusalShape;

/// The protocol of a route that names none.
const Protocol& plain_http();

/// Tells a route from all others of one configuration, also from one with the same path. The
/// defaults have 0, and the others count on from there, in the order of Routes::all.
enum class RouteId : std::uint32_t {};

/// One route's settings, with their defaults. docs/configuration.md explains each.
struct Route {
  RouteId id{};
  std::optional<OriginUrl> origin;  // whose route it is
  PathPattern path;
  std::vector<std::string> methods;  // empty for all
  std::optional<Condition> when;
  EncodedSlash encoded_slash = EncodedSlash::either;
  bool only_reads = false;     // the setting `read`
  bool writes_by_get = false;  // the setting `write`

  Mode mode = Mode::enforce;
  const Protocol* protocol = &plain_http();
  Upstream upstream;
  std::string ca_file;
  std::optional<ClientTls> client_tls;
  Headers set_headers;  // never to be stored, logged or fingerprinted
  std::optional<std::size_t> max_in_flight;
  bool reuse_connections = true;
  HostRule host = HostRule::upstream;
  Access access = Access::open;
  std::shared_ptr<const RefusalShape> refusal;  // null for the protocol's own

  TokenRule token = TokenRule::optional;
  std::optional<Template> fence;

  KeyRule key = KeyRule::optional;
  std::optional<Template> key_from;  // else the protocol's own place for a key
  std::optional<Template> scope;
  std::optional<Template> credential;
  std::optional<std::string> forward_key{key_header};
  ReplayTo replay_to = ReplayTo::same_credential;
  std::vector<JsonPointer> ignore_fields;
  std::vector<std::string> fingerprint_headers;

  std::optional<Template> step;
  OnReworded on_reworded = OnReworded::refuse;
  std::optional<std::size_t> max_per_task;
  bool records_reads = false;  // the setting `record`

  std::vector<OutcomeRule> outcomes;
  StatusSet not_applied_on{.entries = {4}, .is_default = true};
  StatusSet unknown_on{.entries = {502, 503, 504}, .is_default = true};
  OnUnknown on_unknown = OnUnknown::hold;
  Duration resend_within = forever;
  std::optional<ProbeRule> probe;

  Duration wait = std::chrono::seconds(30);
  Duration timeout = std::chrono::seconds(60);
  Duration linger = std::chrono::minutes(5);
  Duration settle = std::chrono::minutes(2);
  Duration keep_response = std::chrono::hours(24);
  bool is_keep_response_set = false;
  Duration keep_key = std::chrono::days(30);
  std::uint64_t max_body = 1 * gib;
  std::uint64_t max_recorded = 8 * mib;
  std::uint64_t keep_request = 0;

  // Only a protocol sets these.
  bool has_verbatim_paths = false;  // slashes and dots are part of a name
  bool keeps_framing = false;       // a chunked body stays so, though its length is known
  bool has_choosing_query = false;  // which its fingerprint lacks, though it may name an account
  std::string_view key_member;      // where else a key may be, if there is no `key_from`
  std::string_view transient_key_header;  // a key that covers only the client's own retries
  std::span<const std::string_view> changing_parameters;        // which a retry may change
  bool (*is_choosing_header)(std::string_view name) = nullptr;  // beside those of all protocols
  /// How logs and reports refer to the route: its path, else its origin, or "defaults".
  std::string_view name() const;
  /// Whether a template may name this capture, of the path's or the origin's.
  bool captures(std::string_view capture) const;

  /// Whether its writes stand behind a fence even if they name none.
  bool is_fenced() const {
    return token != TokenRule::off && (fence || token != TokenRule::optional);
  }
  /// Whether the route makes its keys, so that a client cannot try another.
  bool builds_keys() const {
    return key_from && !iequals(key_from->sole_header().value_or(""), key_header);
  }

  bool lends() const { return set_headers.size() > 0; }
  /// With its name, this tells it from the other routes for a method, also after a reload.
  std::uint64_t mark() const { return when ? when->mark() : 0; }

  bool serves(std::string_view method) const;
  /// Where its keys come from, in words; empty for the Idempotency-Key header alone.
  std::string key_scheme() const;
  /// Whether its templates take anything from the body.
  bool uses_body() const;

  /// Each template that the route has.
  std::vector<const Template*> templates() const;
};

/// A target, with the route that it leads to.
struct Place {
  Target target;
  const Route* route = nullptr;
  Captures captures;
  bool is_verbatim = false;
  bool has_other_reading =
      false;  // without its ;parameters it has another route, or fills a template otherwise
  std::optional<std::string> encoded_path;  // if the route has taken a %2F for part of a segment
  std::optional<Gap> gap;  // why it cannot be told whether the route's condition holds

  /// Gives it to `candidate` if that matches its path, whatever the method and the condition.
  /// `encoded` is the target's `with_encoded_slashes`.
  bool try_path(const Route& candidate, const std::optional<std::string>& encoded);

  bool has_slash_as_data() const {
    return encoded_path && route->encoded_slash == EncodedSlash::data;
  }

  /// The path as this route's pattern and templates see it.
  std::string_view path() const;
};

/// The routes that one request can match: the node's own, or those of one of its origins.
struct Routes {
  std::vector<Route> listed;
  Route defaults;
  bool token_in_path = false;
  std::string proxy_url;  // these two are the node's own listeners, once they have their ports
  std::string api_url;
  std::vector<Routes> origins;

  /// The routes of the origin that a target or a URL names, else these.
  const Routes& for_target(std::string_view target) const;
  /// The defaults and the listed routes, and then the same of each origin.
  std::vector<const Route*> all() const;

  /// The first listed route that matches, else the defaults. A condition that cannot be told ends
  /// the search, and leaves a gap. Without a `request`, none can.
  Place locate(std::string_view method, Target&& target, const Parts* request) const;
  /// Where a request that `own_method` has led to `own` may go if it is taken to have `method`.
  Place relocate(const Place& own, std::string_view own_method, std::string_view method) const;
  /// The first route that passes the test, where the defaults come last; or null.
  template <class Test>
  const Route* find(Test test) const {
    const auto found = std::ranges::find_if(listed, test);
    if (found != listed.end()) {
      return &*found;
    }
    return test(defaults) ? &defaults : nullptr;
  }
  template <class Test>
  bool has(Test test) const {
    return find(test) != nullptr;
  }
  /// These two count the origins' routes too.
  bool has_probe() const;
  Duration longest_finite_settle() const;
};

}  // namespace picket
