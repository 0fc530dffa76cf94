#pragma once

#include <memory>
#include <optional>
#include <string>

#include "policy/state/finding.hpp"
#include "policy/state/resolution.hpp"
#include "proxy/ledger/command.hpp"
#include "proxy/ledger/commands/page.hpp"

// Reading and resolving operations, and reading the audit trail.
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

Decision<Page<Operation>> list_operations(Transaction& transaction, const OperationFilter& filter);

struct OperationName {
  const Caller& caller;
  OperationId id = OperationId::none;
};

struct OperationCard {
  Operation operation;
  std::shared_ptr<const Response> response;  // if it is kept, and the caller is an operator
};

Decision<OperationCard> show_operation(Transaction& transaction, const OperationName& name);
Decision<OperationCard> resolve(Transaction& transaction, const Verdict& verdict);
/// How many operations are unknown.
Decision<std::int64_t> count_unknown(Transaction& transaction, const Done& /*nothing*/);

struct FindingFilter {
  const Caller& caller;
  Cursor cursor;
  std::size_t limit = 0;
};

Decision<Page<Finding>> list_findings(Transaction& transaction, const FindingFilter& filter);

struct EventFilter {
  const Caller& caller;
  std::optional<FenceName> fence;
  std::optional<EventKind> kind;
  Cursor cursor;
  std::size_t limit = 0;
};

Decision<Page<Event>> list_events(Transaction& transaction, const EventFilter& filter);

}  // namespace picket::ledger
