#include "proxy/ledger/commands/claims.hpp"

#include <nlohmann/json.hpp>

#include "policy/state/claims.hpp"
#include "policy/state/fencing.hpp"
#include "policy/state/resolution.hpp"

namespace picket::ledger {
namespace {

const FenceName& task_of(const NewTask& request) { return request.name; }
const FenceName& task_of(const Reopening& request) { return request.task; }
const FenceName& task_of(const auto& request) { return request.holder.task; }

/// A card costs a search, so it is read only if the answer shows it, or its result.
template <class T>
void name_card(Needs& needs, const FenceName& task, const Ruling<T>& trial) {
  const auto* const refusal = std::get_if<Refusal>(&trial.decision);
  if (std::holds_alternative<T>(trial.decision) ||
      (refusal != nullptr && refusal->code == Code::task_finished)) {
    needs.card(task);
  }
}

/// The task's card as it is after the changes.
TaskCard card_after(const Changes& changes, const Rows& rows, const FenceView& view) {
  TaskCard card = known(rows.found.card);
  card.fence = changes.fences.empty() ? *view.fence : changes.fences.back();
  for (const TextChange& change : changes.texts) {
    (change.kind == TextChange::Kind::payload ? card.payload : card.result) = change.text;
  }
  std::erase_if(card.unresolved, [&](OperationId id) {
    const Operation* const operation = rows.operation(id);  // null if it is damaged
    return operation != nullptr && !is_unresolved(*operation, card.now);
  });
  return card;
}

/// These two make a command of a rule about one task.
template <auto Rule, class Request>
void task_needs(Needs& needs, const Request& request) {
  if (const auto view = needs.fence(task_of(request))) {
    name_card(needs, view->name, Rule(request, *view, needs.context));
  }
}

template <auto Rule, class Request>
Ruling<TaskCard> decide_task(const Rows& rows, const Context& context, const Request& request) {
  const FenceView view = rows.fence(task_of(request));
  return with_answer<TaskCard>(Rule(request, view, context), [&](const Changes& changes) {
    return card_after(changes, rows, view);
  });
}

Ruling<AddedTask> decide_addition(const Rows& rows, const Context& context, const NewTask& task) {
  const FenceView view = rows.fence(task.name);
  return with_answer<AddedTask>(picket::add_task(task, view, context), [&](const Changes& changes) {
    return AddedTask{card_after(changes, rows, view), view.fence == nullptr};
  });
}

const Receipt* receipt_in(const Rows& rows) {
  const auto& receipts = rows.found.receipts;
  return receipts && !receipts->empty() ? &known(receipts->front().record) : nullptr;
}

std::vector<FenceView> line_in(const Rows& rows) {
  std::vector<FenceView> line;
  for (const Place& place : rows.found.line.places) {
    if (!rows.damage.fences.contains(place.task)) {
      line.push_back(rows.fence(place.task));
    }
  }
  return line;
}

/// The task that the claimant's key has got before, or that it names, or that its pool gives.
const FenceName* task_for(const Claimant& claimant, const Rows& rows, Time now) {
  if (const Receipt* const receipt = receipt_in(rows)) {
    return &receipt->task;
  }
  const std::vector<FenceView> line = line_in(rows);
  const FenceView* const ready = first_ready(line, now);
  return claimant.task ? &*claimant.task : ready != nullptr ? &ready->name : nullptr;
}

Ruling<Done> rule_claim(const Claimant& claimant, const Rows& rows, const FenceView& view,
                        const Context& context) {
  if (const Receipt* const receipt = receipt_in(rows)) {
    const auto refusal = check_receipt(claimant, *receipt, view, context.now);
    return {refusal ? Decision<Done>(*refusal) : Done{}};
  }
  return claim_task(claimant, view, context);
}

void claim_needs(Needs& needs, const Claimant& claimant) {
  const Rows& rows = needs.rows;
  if (claimant.key) {
    needs.receipt(receipt_key(claimant));
    if (!needs.is_met()) {
      return;
    }
  }
  for (const Place& place : rows.found.line.places) {
    if (!rows.damage.fences.contains(place.task)) {
      needs.fence(place.task);
    }
  }
  if (!claimant.task && !needs.is_met()) {
    return;
  }
  if (const FenceName* const task = task_for(claimant, rows, needs.context.now)) {
    if (const auto view = needs.fence(*task)) {
      name_card(needs, *task, rule_claim(claimant, rows, *view, needs.context));
    }
  } else if (!rows.found.line.next_due && !wait_for_pause(needs.context)) {
    needs.more_of_line(claimant);
  }
}

Ruling<TaskCard> decide_claim(const Rows& rows, const Context& context, const Claimant& claimant) {
  const FenceName* const task = task_for(claimant, rows, context.now);
  if (task == nullptr) {
    const Time next_due = rows.found.line.next_due.value_or(never);
    return {wait_for_pool(claimant, line_in(rows), next_due, context)};
  }
  const FenceView view = rows.fence(*task);
  Ruling<Done> ruling = rule_claim(claimant, rows, view, context);
  if (auto* const refusal = std::get_if<Refusal>(&ruling.decision);
      refusal != nullptr && refusal->code == Code::task_finished) {
    return {std::move(*refusal).with("result", raw(known(rows.found.card).result))};
  }
  return with_answer<TaskCard>(
      std::move(ruling), [&](const Changes& changes) { return card_after(changes, rows, view); });
}

void move_needs(Needs& needs, const FenceMove& move) { needs.fence(move.fence); }

Ruling<Done> decide_raise(const Rows& rows, const Context& context, const FenceMove& move) {
  return raise_outside_fence(move, rows.fence(move.fence), context);
}

Ruling<Done> decide_reset(const Rows& rows, const Context& context, const FenceMove& move) {
  return reset_outside_fence(move, rows.fence(move.fence), context.now);
}

}  // namespace

const Command<AddedTask, NewTask> add_task{task_needs<picket::add_task>, decide_addition};
const Command<TaskCard, Claimant> claim{claim_needs, decide_claim};
const Command<TaskCard, Renewal> renew{task_needs<renew_claim>, decide_task<renew_claim>};
const Command<TaskCard, Ending> end_claim{task_needs<picket::end_claim>,
                                          decide_task<picket::end_claim>};
const Command<TaskCard, Reopening> reopen{task_needs<reopen_task>, decide_task<reopen_task>};
const Command<Done, FenceMove> raise_fence{move_needs, decide_raise};
const Command<Done, FenceMove> reset_fence{move_needs, decide_reset};

}  // namespace picket::ledger
