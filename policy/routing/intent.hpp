#pragma once

#include <optional>
#include <span>
#include <vector>

#include "policy/base/digest.hpp"
#include "policy/message/excerpt.hpp"
#include "policy/names.hpp"
#include "policy/routing/identity.hpp"
#include "policy/routing/request.hpp"

namespace picket {

/// A fence that a request stands behind.
struct Guard {
  FenceName fence;
  bool needs_claim = false;
};

/// As in a StepWrite.
struct StepIntent {
  std::string text;
  std::uint64_t name = 0;
  Digest credential;
  std::string request;
};

/// What a request says about itself, before the ledger is asked.
struct Intent {
  bool is_write = false;
  bool is_observed = false;
  Token token = Token::none;
  std::vector<Guard> guards;
  std::string origin;  // as Request::origin
  std::optional<Key> key;
  Digest key_hash;                   // of the origin's host, the scope and the key
  bool is_key_transient = false;     // it is kept no longer than the response, and not forwarded
  bool has_spare_key = false;        // `key_from` lacked a part, or the key is transient
  std::optional<Digest> scope_hash;  // `hash_in_scope`, if it has a scope and `key_hash` is another
  Access access = Access::open;      // the strictest, of all the paths that it acts on

  // These are there only with a key or a step.
  Identity identity;
  std::optional<Identity> first_identity;  // by Version::first, if that gives another
  std::optional<Digest> first_key_hash;    // likewise
  Hints hints;
  Digest round;            // tells the steps of one call apart, where its protocol has them
  std::size_t sender = 0;  // tells credentials and scopes apart, in memory only

  std::optional<ProbePlan> probe;
  std::optional<Digest> call;      // by which other requests can refer to it
  std::optional<Excerpt> excerpt;  // if its route keeps one

  // These count only under a task's claim.
  std::optional<StepIntent> step;
  std::optional<std::uint64_t> recorded_read;  // its name
  std::vector<OperationId> heard;

  bool has_answer_to_keep() const { return key || step || recorded_read; }
  /// With a probe it is one even without a key, as it spoils the probes of earlier writes.
  bool is_operation() const { return is_write && (key || !guards.empty() || probe); }
  bool needs_ledger() const { return is_operation() || token != Token::none; }
  const FenceName* fence() const { return guards.empty() ? nullptr : &guards.front().fence; }
};

/// Reads the token, and names the fences of all the request's places. Enforces the routes' `token`
/// settings.
std::optional<Refusal> read_fencing(const Request& request, const Parts& parts, Intent& intent);

/// The key in the header `name`, if that is there.
Checked<std::optional<Key>> read_key_header(const Headers& headers, std::string_view name);

/// Within which its route compares keys, steps and reads. Empty if the route has none.
Checked<std::string> scope_of(const Request& request, const Parts& parts);

/// Tells whether a key is in a scope, without showing the scope.
Digest hash_in_scope(std::string_view scope, const Key& key);

/// Gives a write its key, within the route's scope. Enforces the route's `key` setting.
std::optional<Refusal> read_key(const Request& request, const Parts& parts, Intent& intent);

}  // namespace picket
