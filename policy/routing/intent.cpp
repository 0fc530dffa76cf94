#include "policy/routing/intent.hpp"

#include <fmt/core.h>

#include "policy/protocols/protocol.hpp"
#include "policy/routing/ambiguity.hpp"
#include "policy/routing/fingerprint.hpp"
#include "policy/routing/recent_digests.hpp"

namespace picket {
namespace {

Checked<Token> read_token(const Request& request) {
  const Headers& headers = request.head.headers;
  if (headers.repeats(token_header)) {
    return Refusal(Code::bad_token, "the Fencing-Token header is repeated");
  }
  const auto carried =
      request.carried ? std::optional<std::string_view>(request.carried->token) : std::nullopt;
  Token found = Token::none;
  for (const std::optional<std::string_view>& text : {headers.get(token_header), carried}) {
    if (!text) {
      continue;
    }
    const auto token = parse_token(*text);
    if (!token || (found != Token::none && found != *token)) {
      return Refusal(Code::bad_token,
                     token ? "the request has two different tokens" : token.error().message);
    }
    found = *token;
  }
  return found;
}

Checked<std::optional<FenceName>> to_fence(std::string_view text) {
  auto name = FenceName::parse(text);
  if (!name) {
    return Refusal(Code::bad_request, "bad fence: " + name.error().message);
  }
  return std::move(*name);
}

Checked<std::optional<FenceName>> read_fence_name(const Request& request) {
  const Headers& headers = request.head.headers;
  if (headers.repeats(fence_header)) {
    return Refusal(Code::bad_request, "the Fencing-Name header is repeated");
  }
  const auto text = headers.get(fence_header);
  if (!request.carried || request.carried->name.empty()) {
    return text ? to_fence(*text) : std::nullopt;
  }
  if (text && text != request.carried->name) {
    return Refusal(Code::fence_mismatch, "the request names two different fences");
  }
  return to_fence(request.carried->name);
}

Checked<std::optional<FenceName>> fence_of(const Parts& parts, const Place& place,
                                           const std::optional<FenceName>& named) {
  if (!place.route->fence) {
    return named;
  }
  const auto text = place.route->fence->expand({parts, place});
  if (!text) {
    return text.error().refusal(Code::bad_request, "the fence's name cannot be built");
  }
  return to_fence(*text);
}

/// Leaves one guard for each fence, with the first place's fence still first.
void merge_repeats(std::vector<Guard>& guards) {
  if (guards.size() < 2) {
    return;
  }
  const FenceName first = guards.front().fence;
  std::ranges::sort(guards, {}, [&](const Guard& guard) {
    return std::tuple(guard.fence != first, std::string_view(guard.fence.text), !guard.needs_claim);
  });
  const auto repeats = std::ranges::unique(guards, {}, &Guard::fence);
  guards.erase(repeats.begin(), repeats.end());
}

Checked<std::vector<Guard>> read_guards(const Request& request, const Parts& parts,
                                        std::span<const Place> places) {
  const auto named = read_fence_name(request);
  if (!named) {
    return named.error();
  }
  std::vector<Guard> guards;
  bool has_named = false;
  for (const Place& place : places) {
    if (place.route->token == TokenRule::off) {
      continue;
    }
    auto fence = fence_of(parts, place, *named);
    if (!fence) {
      return fence.error();
    }
    if (std::optional<FenceName>& name = *fence) {
      has_named = has_named || name == *named;
      guards.push_back({std::move(*name), place.route->token == TokenRule::claim});
    }
  }
  if (const std::optional<FenceName>& name = *named; name && !has_named) {
    return Refusal(Code::fence_mismatch,
                   fmt::format("the request names the fence {}, but stands behind {}",
                               quote(name->text), quote(guards.front().fence.text)));
  }
  merge_repeats(guards);
  return guards;
}

bool any_has(std::span<const Place> places, std::initializer_list<TokenRule> rules) {
  return std::ranges::any_of(places, [&](const Place& place) {
    return std::ranges::count(rules, place.route->token) > 0;
  });
}

Checked<std::optional<Key>> checked(Result<Key> key) {
  if (!key) {
    return Refusal(Code::bad_key, key.error().message);
  }
  return std::move(*key);
}

/// The key that `key_from` gives, if the request has all its parts.
Checked<std::optional<Key>> build_key(const Template& key_from, const Template::Input& input) {
  if (const auto header = key_from.sole_header()) {
    return read_key_header(input.request.headers(), *header);
  }
  const auto text = key_from.expand(input);
  if (text) {
    return checked(Key::from_text(*text));
  }
  if (text.error().kind == Gap::Kind::missing) {
    return std::nullopt;
  }
  return text.error().refusal(Code::bad_key, "the key cannot be built");
}

/// An origin's host. It has no scheme, so that a retry by the other one is still a retry.
std::string_view key_space_of(const Request& request) {
  return request.origin.starts_with("http") ? cut(request.origin, '/').second : request.origin;
}

/// As `hash_in_scope`. A scope may be a credential header, so none is remembered.
Digest recall_or_hash(const Request& request, std::string_view scope, const Key& key) {
  RecentDigests* const recent = scope.empty() ? request.recent_digests : nullptr;
  if (const auto remembered = recent != nullptr ? recent->find({key.text}) : std::nullopt) {
    return *remembered;
  }
  const Digest hash = hash_in_scope(scope, key);
  if (recent != nullptr) {
    recent->keep({key.text}, hash);
  }
  return hash;
}

/// Goes on from what `hash_in_scope` has given.
Digest hash_at_host(Digest hash, std::string_view host, const Intent& intent) {
  if (!host.empty()) {
    // No scope is as long as these first bytes would say, so no other key gives this text.
    hash = Hasher().append("origin").field(host).append(hash.view()).finish();
  }
  return intent.is_observed ? sha256(hash.view()) : hash;  // an observed one has a shadow
}

}  // namespace

std::optional<Refusal> read_fencing(const Request& request, const Parts& parts, Intent& intent) {
  std::span<const Place> places = request.places();
  intent.is_write = request.may_write();
  intent.is_observed = request.is_observed;
  if (!intent.is_write && !request.has_token() && !is_write(request.head.method)) {
    return std::nullopt;
  }
  for (const Place& place : places) {
    if (auto refusal = check_unambiguous(place)) {
      return refusal;
    }
    intent.access = std::max(intent.access, place.route->access);
  }
  // A POST reads only where it is sure to go.
  if (!intent.is_write && !request.has_token()) {
    return std::nullopt;
  }
  std::vector<Place> enforced;
  const auto is_enforced = [](const Place& place) { return place.route->mode == Mode::enforce; };
  if (!intent.is_observed && !std::ranges::all_of(places, is_enforced)) {
    std::ranges::copy_if(places, std::back_inserter(enforced), is_enforced);
    places = enforced;
  }
  if (!any_has(places, {TokenRule::optional, TokenRule::required, TokenRule::claim})) {
    return std::nullopt;
  }
  const auto token = read_token(request);
  if (!token) {
    return token.error();
  }
  auto guards = read_guards(request, parts, places);
  if (!guards) {
    return guards.error();
  }
  intent.token = *token;
  intent.guards = std::move(*guards);
  if (intent.token == Token::none && any_has(places, {TokenRule::required, TokenRule::claim})) {
    return Refusal(Code::token_required, "each write to this path needs a token");
  }
  if (intent.token != Token::none && intent.guards.empty()) {
    return Refusal(Code::fence_required, "the request has a token, but this path has no fence");
  }
  return std::nullopt;
}

Checked<std::optional<Key>> read_key_header(const Headers& headers, std::string_view name) {
  if (headers.repeats(name)) {
    return Refusal(Code::bad_key, fmt::format("the {} header is repeated", name));
  }
  const auto value = headers.get(name);
  return value ? checked(Key::from_header(*value)) : std::nullopt;
}

Checked<std::string> scope_of(const Request& request, const Parts& parts) {
  if (!request.route().scope) {
    return std::string();
  }
  auto scope = request.route().scope->expand({parts, request.place});
  if (!scope) {
    return scope.error().refusal(Code::bad_request, "the scope cannot be built");
  }
  return std::move(*scope);
}

Digest hash_in_scope(std::string_view scope, const Key& key) {
  return Hasher().field(scope).append(key.text).finish();
}

std::optional<Refusal> read_key(const Request& request, const Parts& parts, Intent& intent) {
  const Route& route = request.route();
  auto found = route.key_from ? build_key(*route.key_from, {parts, request.place, intent.fence()})
                              : request.protocol().usual_key(parts);
  const auto is_missing = [&] { return found && !found->has_value(); };
  const auto transient = is_missing() && !route.transient_key_header.empty()
                             ? read_key_header(parts.headers(), route.transient_key_header)
                             : std::nullopt;
  const bool lacks_own_key = is_missing();
  if (lacks_own_key && route.key_from) {
    found = request.protocol().usual_key(parts);
  }
  if (is_missing()) {
    found = transient;
    intent.is_key_transient = found && found->has_value();
  }
  if (!found) {
    return found.error();
  }
  std::optional<Key>& key = *found;
  if (!key && route.key == KeyRule::required) {
    return Refusal(Code::key_required, fmt::format("each write to this path needs a key, from {}",
                                                   route.key_from ? route.key_from->text
                                                                  : "the Idempotency-Key header"));
  }
  if (!key) {
    return std::nullopt;
  }
  const auto scope = scope_of(request, parts);
  if (!scope) {
    return scope.error();
  }
  const std::string_view host = key_space_of(request);
  intent.sender = std::hash<std::string>{}(*scope) + std::hash<std::string_view>{}(host) * 37;
  const Digest in_scope = recall_or_hash(request, *scope, *key);
  intent.key_hash = hash_at_host(in_scope, host, intent);
  if (transient && transient->has_value()) {
    intent.first_key_hash = hash_at_host(hash_in_scope(*scope, known(*transient)), host, intent);
  }
  if (intent.is_key_transient) {
    // Some clients send one for all the requests of an upload.
    Hasher hasher;
    add_target(hasher.append(intent.key_hash.view()).field(request.head.method), request.place);
    intent.key_hash = hasher.finish();
  }
  if (!scope->empty() && in_scope != intent.key_hash) {
    intent.scope_hash = in_scope;
  }
  intent.has_spare_key = lacks_own_key;
  intent.key = std::move(key);
  return std::nullopt;
}

}  // namespace picket
