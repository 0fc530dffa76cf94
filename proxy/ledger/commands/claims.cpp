#include "proxy/ledger/commands/claims.hpp"

#include "policy/state/claims.hpp"
#include "policy/state/fencing.hpp"
#include "policy/state/pools.hpp"

namespace picket::ledger {
namespace {

const FenceName& task_of(const Reopening& request) { return request.task; }
const FenceName& task_of(const auto& request) { return request.holder.task; }

/// The task's card as it is after the changes.
TaskCard card_after(const Changes& changes, const Rows& rows, const FenceView& view, Time now) {
  const TaskNotes& notes = rows.notes(view.name);
  TaskCard card{changes.fences.empty() ? *view.fence : changes.fences.back(), notes.texts,
                notes.doubts, now};
  for (const TextChange& change : changes.texts) {
    const bool is_payload = change.kind == TextChange::Kind::payload;
    (is_payload ? card.texts.payload : card.texts.result) = change.text;
    (is_payload ? card.texts.far_payload : card.texts.far_result) = 0;
  }
  std::ranges::transform(view.holds, std::back_inserter(card.unresolved), &Hold::operation);
  card.sort_unresolved();
  return card;
}

void name_task(Needs& needs, const FenceName& task) {
  needs.fence(task, Use::change);
  needs.notes(task);
}

/// These two make a command of a rule about one task.
template <class Request>
void task_needs(Needs& needs, const Request& request) {
  name_task(needs, task_of(request));
}

template <auto Rule, class Request>
Ruling<TaskCard> decide_task(const Rows& rows, const Context& context, const Request& request) {
  const FenceView view = rows.fence(task_of(request));
  return with_answer<TaskCard>(Rule(request, view, context), [&](const Changes& changes) {
    return card_after(changes, rows, view, context.now);
  });
}

void addition_needs(Needs& needs, const NewTask& task) {
  name_task(needs, task.name);
  needs.next(Counter::task);
}

Ruling<AddedTask> decide_addition(const Rows& rows, const Context& context, const NewTask& task) {
  const FenceView view = rows.fence(task.name);
  return with_answer<AddedTask>(picket::add_task(task, view, context), [&](const Changes& changes) {
    return AddedTask{card_after(changes, rows, view, context.now), view.fence == nullptr};
  });
}

/// `rows` is either Needs or Rows.
const Receipt* receipt_in(auto& rows, const Claimant& claimant) {
  return claimant.key ? rows.receipt(receipt_key(claimant)) : nullptr;
}

/// The task that the claimant's key has got before, or that it names, or that its pool gives.
const FenceName* task_for(auto& rows, const Claimant& claimant, const Receipt* receipt) {
  if (receipt != nullptr) {
    return &receipt->task;
  }
  return claimant.task ? &*claimant.task : rows.first_in_line(claimant);
}

void claim_needs(Needs& needs, const Claimant& claimant) {
  if (const FenceName* const task = task_for(needs, claimant, receipt_in(needs, claimant))) {
    name_task(needs, *task);
    needs.next(Counter::token);
  }
  if (claimant.task) {
    needs.next(Counter::task);
  }
}

Ruling<TaskCard> decide_claim(const Rows& rows, const Context& context, const Claimant& claimant) {
  const Receipt* const receipt = receipt_in(rows, claimant);
  const FenceName* const task = task_for(rows, claimant, receipt);
  if (task == nullptr) {
    return {wait_for_pool(claimant, context)};
  }
  const FenceView view = rows.fence(*task);
  Ruling<Done> ruling;
  if (receipt == nullptr) {
    ruling = claim_task(claimant, view, context);
  } else if (auto refusal = check_receipt(claimant, *receipt, view, context.now)) {
    return {*refusal};
  }
  if (const auto* const refusal = std::get_if<Refusal>(&ruling.decision);
      refusal != nullptr && refusal->code == Code::task_finished) {
    ruling.decision = Done{};
  }
  return with_answer<TaskCard>(std::move(ruling), [&](const Changes& changes) {
    return card_after(changes, rows, view, context.now);
  });
}

void move_needs(Needs& needs, const FenceMove& move) { needs.fence(move.fence, Use::change); }

Ruling<Done> decide_raise(const Rows& rows, const Context& context, const FenceMove& move) {
  return raise_outside_fence(move, rows.fence(move.fence), context);
}

Ruling<Done> decide_reset(const Rows& rows, const Context& context, const FenceMove& move) {
  return reset_outside_fence(move, rows.fence(move.fence), context.now);
}

}  // namespace

const Command<AddedTask, NewTask> add_task{addition_needs, decide_addition, Work::starts};
const Command<TaskCard, Claimant> claim{claim_needs, decide_claim, Work::starts};
const Command<TaskCard, Renewal> renew{task_needs, decide_task<renew_claim>};
const Command<TaskCard, Ending> end_claim{task_needs, decide_task<picket::end_claim>};
const Command<TaskCard, Reopening> reopen{task_needs, decide_task<reopen_task>, Work::starts};
const Command<Done, FenceMove> raise_fence{move_needs, decide_raise, Work::starts};
const Command<Done, FenceMove> reset_fence{move_needs, decide_reset};

}  // namespace picket::ledger
