#include "proxy/ledger/commands/operations.hpp"

#include "policy/state/claims.hpp"
#include "policy/state/retention.hpp"
#include "proxy/ledger/commands/naming.hpp"

namespace picket::ledger {
namespace {

/// `rows` is either Needs or Rows.
bool shows_response(auto& rows, const Caller& caller, const Operation& operation, Time now) {
  const auto is_of_own_task = [&](const Attempt& attempt) {
    const std::optional<FenceView> view =
        attempt.fences.empty() ? std::optional<FenceView>() : rows.fence(attempt.fences.front());
    return view && holds_claim(caller, *view, now);
  };
  return may_see(caller, operation) && keeps_response(operation, now) &&
         (caller.is_operator() || std::ranges::any_of(operation.attempts, is_of_own_task));
}

void show_needs(Needs& needs, const OperationName& name) {
  const Operation* const operation = needs.operation(name.id);
  if (operation != nullptr && shows_response(needs, name.caller, *operation, needs.context.now) &&
      !needs.rows.damage.responses.contains(name.id)) {
    needs.response(*operation);
  }
}

Ruling<OperationCard> decide_show(const Rows& rows, const Context& context,
                                  const OperationName& name) {
  const Operation* const operation = rows.operation(name.id);
  if (auto refusal = check_visible(name.caller, name.id, operation)) {
    return {*refusal};
  }
  const bool shows = shows_response(rows, name.caller, *operation, context.now);
  return {OperationCard{*operation, shows ? rows.response(name.id) : LoadedResponse{}}};
}

void verdict_needs(Needs& needs, const Verdict& verdict) {
  const Operation* const operation = needs.operation(verdict.operation);
  if (operation == nullptr || !may_see(verdict.caller, *operation)) {
    return;
  }
  if (verdict.is_applied && !verdict.response) {
    show_needs(needs, {verdict.caller, verdict.operation});  // the kept response stands
  }
  if (operation->key) {
    needs.latest_with_key(operation->key_hash);
  }
}

Ruling<OperationCard> decide_verdict(const Rows& rows, const Context& context,
                                     const Verdict& verdict) {
  const Operation* const operation = rows.operation(verdict.operation);
  if (auto refusal = check_visible(verdict.caller, verdict.operation, operation)) {
    return {*refusal};
  }
  const Operation* const latest =
      operation->key ? rows.latest_with_key(operation->key_hash) : nullptr;
  const auto card = [&](const Changes& changes) {
    const Operation& resolved = changes.operations.back();
    const LoadedResponse response =
        changes.responses.empty() ? rows.response(resolved.id)
                                  : LoadedResponse{resolved.id, changes.responses.back().response};
    return OperationCard{resolved, shows_response(rows, verdict.caller, resolved, context.now)
                                       ? response
                                       : LoadedResponse{}};
  };
  return with_answer<OperationCard>(resolve_operation(verdict, *operation, latest, context.now),
                                    card);
}

Ruling<OperationCard> decide_abandon(const Rows& rows, const Context& context,
                                     const Decree& decree) {
  const Operation* const operation = rows.operation(decree.operation);
  if (auto refusal = check_visible(decree.caller, decree.operation, operation)) {
    return {*refusal};
  }
  return with_answer<OperationCard>(
      abandon_operation(decree, *operation, context.now),
      [](const Changes& changes) { return OperationCard{changes.operations.back()}; });
}

// With the response's size, the engine can bound how much one commit overwrites.
void forget_needs(Needs& needs, const Decree& decree) {
  show_needs(needs, {decree.caller, decree.operation});
}

Ruling<Done> decide_forget(const Rows& rows, const Context& /*context*/, const Decree& decree) {
  const Operation* const operation = rows.operation(decree.operation);
  if (auto refusal = check_visible(decree.caller, decree.operation, operation)) {
    return {*refusal};
  }
  return forget_operation(decree, *operation);
}

}  // namespace

const Command<OperationCard, OperationName> show_operation{show_needs, decide_show};
const Command<OperationCard, Verdict> resolve{verdict_needs, decide_verdict};
const Command<OperationCard, Decree> abandon{name_operation, decide_abandon};
const Command<Done, Decree> forget{forget_needs, decide_forget};

}  // namespace picket::ledger
