#include "policy/state/selection.hpp"

#include <algorithm>

#include "policy/routing/intent.hpp"

namespace picket {
namespace {

bool is_in_scope(const Operation& operation, std::string_view scope) {
  const Digest hash = operation.scope_hash.value_or(operation.key_hash);
  // A step's write may have come with no key.
  return (operation.key && hash_in_scope(scope, *operation.key) == hash) ||
         (operation.step && hash_in_scope(scope, Key{}) == hash);
}

bool has_names_of(const Selection& selection, const Operation& operation) {
  const auto fits = [](std::string_view wanted, std::string_view text) {
    return wanted.empty() || text == wanted;
  };
  const std::string_view key = operation.key ? operation.key->text : std::string_view();
  const std::string_view origin =
      operation.origin.empty() ? "none" : std::string_view(operation.origin);
  return fits(selection.key, key) && key.starts_with(selection.key_prefix) &&
         (!selection.fence || operation.is_behind(*selection.fence)) &&
         (!selection.state || operation.state() == *selection.state) &&
         fits(selection.route, operation.route) && fits(selection.origin, origin) &&
         (selection.scope.empty() || is_in_scope(operation, selection.scope));
}

}  // namespace

bool Selection::has(const Operation& operation) const {
  return status.value_or(operation.status) == operation.status &&
         period.has(operation.created_at) && has_names_of(*this, operation);
}

bool Selection::has_unresolved(const Operation& operation) const {
  const auto is_covered = [&](const Attempt& attempt) {
    return !attempt.is_open() ||
           (status.value_or(attempt.status) == attempt.status && period.has(attempt.id.started_at));
  };
  const State now = operation.state();
  return (now == State::unknown || (now == State::completed && operation.is_pending)) &&
         std::ranges::all_of(operation.attempts, is_covered) && has_names_of(*this, operation);
}

}  // namespace picket
