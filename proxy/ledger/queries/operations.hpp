#pragma once

#include "policy/access.hpp"
#include "policy/state/selection.hpp"
#include "proxy/ledger/queries/query.hpp"

// Reading operations and the audit trail.
namespace picket::ledger {

struct OperationFilter {
  const Caller& caller;
  Selection selection;
  Cursor cursor;
  std::size_t limit = 0;
  bool is_pending = false;  // it need look only at those
  /// If set, it says what is listed, and the selection only where to look. It runs on the reader's
  /// thread.
  std::function<bool(const Operation&)> belongs;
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
  Period period;
};

extern const Query<Page<Event>, EventFilter> list_events;

}  // namespace picket::ledger
