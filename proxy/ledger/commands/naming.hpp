#pragma once

#include "proxy/ledger/commands/command.hpp"

namespace picket::ledger {

// Ways of naming rows that many commands share.

/// The one operation that a request is about: by its id, its `operation` or its `ticket`.
template <class Request>
void name_operation(Needs& needs, const Request& request) {
  if constexpr (std::same_as<Request, OperationId>) {
    needs.operation(request);
  } else if constexpr (requires { request.ticket; }) {
    needs.operation(request.ticket.operation);
  } else {
    needs.operation(request.operation);
  }
}

/// The operations that hold one of picket's own names, such as a call's or a probe's watch.
inline void name_holders(Needs& needs, const FenceName& name) {
  const auto view = needs.fence(name, Use::change);
  for (const Hold& hold : view ? view->holds : std::span<const Hold>()) {
    needs.operation(hold.operation);
  }
}

/// Those operations, once they have been named.
inline std::vector<const Operation*> holders_in(const Rows& rows, const FenceName& name) {
  std::vector<const Operation*> operations;
  for (const Hold& hold : rows.fence(name).holds) {
    operations.push_back(rows.operation(hold.operation));
  }
  return operations;
}

}  // namespace picket::ledger
