#include "proxy/ledger/commands/claims.hpp"

#include "policy/state/pools.hpp"

namespace picket::ledger {
namespace {

const FenceName& task_of(const TaskOrder& request) { return request.task; }
const FenceName& task_of(const auto& request) { return request.holder.task; }

/// The task's card as it is after the changes.
TaskCard card_after(const Changes& changes, const Rows& rows, const FenceView& view, Time now) {
  const TaskNotes& notes = rows.notes(view.name);
  TaskCard card{changes.fences.empty() ? *view.fence : changes.fences.back(), notes.texts,
                notes.doubts, now};
  for (const TextChange& change : changes.texts) {
    TaskTexts& texts = card.texts;
    const bool is_payload = change.kind == TextChange::Kind::payload;
    if (change.kind == TextChange::Kind::checkpoint) {
      texts.checkpoint = change.text;
      texts.far_checkpoint = 0;
    } else {
      (is_payload ? texts.payload : texts.result) = change.text;
      (is_payload ? texts.far_payload : texts.far_result) = 0;
    }
  }
  card.is_takeover = std::ranges::count(changes.events, EventKind::takeover, &Event::kind) > 0;
  std::ranges::transform(view.holds, std::back_inserter(card.unresolved), &Hold::operation);
  card.sort_unresolved();
  return card;
}

void name_task(Needs& needs, const FenceName& task) {
  needs.fence(task, Use::change);
  needs.notes(task);
}

bool looks_up(const Renewal& renewal) { return !renewal.heard.empty(); }
bool looks_up(const Ending& ending) { return ending.forgets_steps || ending.unless_in_doubt; }
bool looks_up(const TaskOrder& order) { return order.forgets_steps; }

template <auto Rule, class Request>
void name_lookups(Needs& needs, const Request& request) {
  if (const auto view = looks_up(request) ? needs.fence(task_of(request)) : std::nullopt) {
    LookupIn lookup(needs);
    Rule(request, *view, needs.context, lookup);
  }
}

/// These two make a command of a rule about one task.
template <auto Rule, class Request>
void task_needs(Needs& needs, const Request& request) {
  name_task(needs, task_of(request));
  name_lookups<Rule>(needs, request);
}

template <auto Rule, class Request>
Ruling<TaskCard> decide_task(const Rows& rows, const Context& context, const Request& request) {
  const FenceView view = rows.fence(task_of(request));
  LookupIn lookup(rows);
  return with_answer<TaskCard>(Rule(request, view, context, lookup), [&](const Changes& changes) {
    return card_after(changes, rows, view, context.now);
  });
}

void addition_needs(Needs& needs, std::span<const NewTask> tasks) {
  for (const NewTask& task : tasks) {
    needs.fence(task.name, Use::change);
    if (task.parent) {
      needs.fence(task.parent->task);
    }
  }
  needs.next(Counter::task, tasks.size());
}

Ruling<std::size_t> decide_additions(const Rows& rows, const Context& context,
                                     std::span<const NewTask> tasks) {
  return picket::add_tasks(
      tasks, [&](const FenceName& name) { return rows.fence(name); },
      rows.next_sequences(context, tasks.size()), context);
}

void one_addition_needs(Needs& needs, const NewTask& task) {
  addition_needs(needs, {&task, 1});
  needs.notes(task.name);
}

Ruling<AddedTask> decide_addition(const Rows& rows, const Context& context, const NewTask& task) {
  const FenceView view = rows.fence(task.name);
  return with_answer<AddedTask>(
      decide_additions(rows, context, {&task, 1}), [&](const Changes& changes) {
        return AddedTask{card_after(changes, rows, view, context.now), view.fence == nullptr};
      });
}

void orders_needs(Needs& needs, const TaskOrders& orders) {
  for (const FenceName& task : orders.tasks) {
    if (!needs.rows.damage.fences.contains(task)) {
      needs.fence(task, Use::change);
      name_lookups<reopen_task>(needs, orders.for_task(task));
    }
  }
}

Ruling<bool> cancel(const TaskOrder& order, const FenceView& view, const Context& context,
                    Lookup& /*lookup*/) {
  return cancel_task(order, view, context);
}

template <auto Rule>
Ruling<std::size_t> decide_orders(const Rows& rows, const Context& context,
                                  const TaskOrders& orders) {
  Changes all;
  LookupIn lookup(rows);
  for (const FenceName& name : orders.tasks) {
    const FenceView view = rows.fence(name);
    if (view.task() != nullptr && takes_group(orders.group, view.task()->group())) {
      Changes changes = Rule(orders.for_task(name), view, context, lookup).changes;
      std::ranges::move(changes.fences, std::back_inserter(all.fences));
      std::ranges::move(changes.operations, std::back_inserter(all.operations));
      std::ranges::move(changes.events, std::back_inserter(all.events));
      std::ranges::move(changes.texts, std::back_inserter(all.texts));
    }
  }
  const std::size_t count = all.fences.size();
  return {count, std::move(all)};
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

const Command<AddedTask, NewTask> add_task{one_addition_needs, decide_addition, Work::starts};
const Command<std::size_t, std::vector<NewTask>> add_tasks{
    [](Needs& needs, const std::vector<NewTask>& tasks) { addition_needs(needs, tasks); },
    [](const Rows& rows, const Context& context, const std::vector<NewTask>& tasks) {
      return decide_additions(rows, context, tasks);
    },
    Work::starts};
const Command<TaskCard, Claimant> claim{claim_needs, decide_claim, Work::starts};
const Command<TaskCard, Renewal> renew{task_needs<renew_claim>, decide_task<renew_claim>};
const Command<TaskCard, Ending> end_claim{task_needs<picket::end_claim>,
                                          decide_task<picket::end_claim>};
const Command<TaskCard, TaskOrder> reopen{task_needs<reopen_task>, decide_task<reopen_task>,
                                          Work::starts};
const Command<std::size_t, TaskOrders> reopen_tasks{orders_needs, decide_orders<reopen_task>,
                                                    Work::starts};
const Command<std::size_t, TaskOrders> cancel_tasks{orders_needs, decide_orders<cancel>};
const Command<Done, FenceName> await_task{
    [](Needs& needs, const FenceName& task) { needs.fence(task); },
    [](const Rows& rows, const Context& /*context*/, const FenceName& task) {
      return picket::await_task(rows.fence(task));
    }};
const Command<Done, FenceMove> raise_fence{move_needs, decide_raise, Work::starts};
const Command<Done, FenceMove> reset_fence{move_needs, decide_reset};

}  // namespace picket::ledger
