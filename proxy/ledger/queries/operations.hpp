#pragma once

#include "policy/access.hpp"
#include "proxy/ledger/queries/query.hpp"

// Reading operations and the audit trail.
namespace picket::ledger {

struct OperationFilter {
  const Caller& caller;
  std::optional<std::string> key;
  std::string key_prefix;
  std::optional<FenceName> fence;
  std::optional<State> state;
  Cursor cursor;
  std::size_t limit = 0;
};

extern const Query<Page<Operation>, OperationFilter> list_operations;

/// How many operations are unknown.
extern const Query<std::int64_t, Done> count_unknown;

struct FindingFilter {
  const Caller& caller;
  Cursor cursor;
  std::size_t limit = 0;
};

extern const Query<Page<Finding>, FindingFilter> list_findings;

struct EventFilter {
  const Caller& caller;
  std::optional<FenceName> fence;
  std::optional<EventKind> kind;
  Cursor cursor;
  std::size_t limit = 0;
};

extern const Query<Page<Event>, EventFilter> list_events;

}  // namespace picket::ledger
