#include "proxy/ledger/engine/transaction.hpp"

#include <iterator>

#include "policy/base/units.hpp"
#include "policy/state/leases.hpp"
#include "proxy/ledger/engine/upkeep.hpp"

namespace picket::ledger {

Transaction::Transaction(Store& store, Duration keep_finished)
    : context{.keep_finished = keep_finished}, work(store, cache_, context.last), store_(store) {}

Header Transaction::begin() {
  const Header header = store_.begin();
  if (header.is_changed_by_others) {
    cache_.clear();
  }
  cache_.response_bytes = 0;
  context.now = header.clock;
  context.last = header.last;
  context.paused_until = header.paused_until;
  return header;
}

void Transaction::commit() {
  constexpr std::size_t most_weight = 32 * mib;
  Store& flushed = store();
  flushed.commit({context.now, context.last, context.paused_until});
  work.finish();
  cache_.forget_damage();
  if (cache_.weight > most_weight) {
    cache_.clear();
  }
}

void Transaction::discard() {
  cache_.clear();
  work.discard();
  trail.discard();
}

Store& Transaction::store() {
  work.flush();
  trail.write(store_, context.last.event);
  return store_;
}

void Transaction::apply(Changes&& changes) {
  if (changes.admitted != nullptr) {
    if (auto warning =
            duplicates_.note(*changes.admitted, changes.operations.back().id, context.now)) {
      changes.events.push_back(std::move(*warning));
    }
  }
  work.apply(changes);
  for (Event& event : changes.events) {
    trail.record(std::move(event), context.now);
  }
  if (changes.pauses) {
    context.paused_until = never;
  }
}

void Transaction::load(const Wanted& wanted) {
  if (!wanted.is_empty()) {
    cache_.load(reader(), wanted, context.now);
  }
}

std::vector<const Operation*> Transaction::load(const std::vector<OperationId>& ids) {
  prefetch([&](Needs& needs) {
    std::ranges::for_each(ids, [&](OperationId id) { needs.operation(id); });
  });
  std::vector<const Operation*> rows;
  for (const OperationId id : ids) {
    if (const std::optional<Operation>& row = cache_.operations.at(id).row) {
      rows.push_back(&*row);
    } else {
      postpone(Write::postponed_operation, number(id));
    }
  }
  return rows;
}

std::vector<const Fence*> Transaction::load(const std::vector<FenceName>& names) {
  prefetch([&](Needs& needs) {
    std::ranges::for_each(names, [&](const FenceName& name) { needs.fence(name); });
  });
  std::vector<const Fence*> rows;
  for (const FenceName& name : names) {
    if (const std::optional<Fence>& row = cache_.fences.at(name).row) {
      rows.push_back(&*row);
    } else {
      postpone(Write::postponed_task, name.text);
    }
  }
  return rows;
}

void Transaction::postpone(Write kind, Value row) {
  store().put(kind, {row, ticks(context.now + std::chrono::hours(1))});
}

void Transaction::fetch(const Needs::Missing& missing, Found& found) {
  load(missing.rows);
  for (const Fence* const task : load(missing.lapsed)) {
    apply(lapse(*task, context));
  }
  if (missing.receipt) {
    found.receipts = reader().find(&Searches::receipt, *missing.receipt);
  }
  if (missing.card) {
    TaskCard& card = found.card.emplace(TaskCard{.fence = {*missing.card}, .now = context.now});
    fill_in(reader(), {&card, 1});
    load(card.unresolved);
  }
  if (missing.due_probes) {
    const auto due = load(reader().find(&Searches::due_probes, context.now, *missing.due_probes));
    std::ranges::transform(due, std::back_inserter(found.due_probes.emplace()), &Operation::id);
  }
  if (missing.line != nullptr) {
    catch_up(found.line.places.empty() ? Awaits::due_tasks : Awaits::nothing);
    extend(reader(), *missing.line, found.line);
  }
}

void Transaction::catch_up(Awaits awaits) {
  if (awaits == Awaits::due_tasks) {
    age_tasks(*this, 1024);
  } else if (awaits == Awaits::notices) {
    trail.release_notices();
  }
}

}  // namespace picket::ledger
