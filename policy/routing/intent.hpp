#pragma once

#include <optional>
#include <span>
#include <vector>

#include "policy/base/digest.hpp"
#include "policy/names.hpp"
#include "policy/routing/request.hpp"

namespace picket {

/// A fence that a request stands behind.
struct Guard {
  FenceName fence;
  bool needs_claim = false;
};

/// What a request says about itself, before the ledger is asked.
struct Intent {
  bool is_write = false;
  bool is_observed = false;
  Token token = Token::none;
  std::vector<Guard> guards;
  std::optional<Key> key;
  Digest key_hash;                // of the scope and the key
  bool is_key_transient = false;  // it is kept no longer than the response, and not forwarded
  Access access = Access::open;   // the strictest, of all the paths that it acts on
  std::size_t scope_hash = 0;
  std::optional<ProbePlan> probe;

  /// With a probe it is one even without a key, as it spoils the probes of earlier writes.
  bool is_operation() const { return is_write && (key || !guards.empty() || probe); }
  bool needs_ledger() const { return is_operation() || token != Token::none; }
  const FenceName* fence() const { return guards.empty() ? nullptr : &guards.front().fence; }
};

/// Whether the route's templates take anything from the body.
bool templates_use_body(const Route& route);

/// Reads the token, and names the fences of `places`, which are the paths that the request acts
/// on. Enforces the routes' `token` settings.
Checked<Intent> read_fencing(const Request& request, std::span<const Place> places,
                             bool is_observed = false);

/// The key in the header `name`, if that is there.
Checked<std::optional<Key>> read_key_header(const Headers& headers, std::string_view name);

/// The key that `key_from` gives, if the request has all its parts.
Checked<std::optional<Key>> build_key(const Template& key_from, const Request& request,
                                      const FenceName* fence);

/// Gives a write its key, within the route's scope. Enforces the route's `key` setting.
Checked<Intent> with_key(Intent intent, std::optional<Key> key, const Request& request);

}  // namespace picket
