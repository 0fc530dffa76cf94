#include "proxy/ledger/engine/transaction.hpp"

#include "policy/base/units.hpp"
#include "policy/state/doubt.hpp"
#include "policy/state/leases.hpp"
#include "policy/state/probing.hpp"

namespace picket::ledger {
namespace {

const Found nothing_found;

}  // namespace

Transaction::Transaction(Store& store, Duration keep_finished)
    : store_(store),
      loader_(store),
      context{.keep_finished = keep_finished},
      work(store, loader_.cache, context) {}

Header Transaction::begin() {
  loader_.reset(true);
  const Header header = store_.begin();
  take(header);
  return header;
}

bool Transaction::begin_beside(const Naming& name) {
  loader_.reset(false);
  Needs needs = loader_.needs(nothing_found, context);
  name(needs);
  if (needs.missing().locks.size() > HeldLocks::most_locks) {
    return false;
  }
  // The clock is yet to be read. Its last value only brings holds that have settled since.
  load(needs.missing(), Loader::Locks::begin_with);
  const Header header = cluster_->header();
  if (header.wants_whole_ledger()) {
    cluster_->roll_back();
    return false;
  }
  take(header);
  return true;
}

void Transaction::take(const Header& header) {
  context.now = header.clock;
  context.last = header.last;
  context.paused_until = header.paused_until;
}

void Transaction::commit() {
  constexpr std::size_t most_weight = 32 * mib;
  Store& flushed = store();
  work.flush_counts();
  flushed.commit({context.now, context.last, context.paused_until});
  work.finish();
  loader_.cache.end_transaction();
  if (loader_.cache.weight > most_weight) {
    loader_.cache.clear();
  }
}

void Transaction::discard() {
  loader_.cache.clear();
  work.discard();
  trail.discard();
}

Store& Transaction::store() {
  work.flush();
  trail.write(store_, cluster_ == nullptr ? &context.last.event : nullptr);
  return store_;
}

void Transaction::offer_ids() {
  if (cluster_ != nullptr) {
    loader_.drawn.offer(context.last);
  }
}

std::optional<Refusal> Transaction::check_room(const Changes& changes, Work kind) const {
  std::size_t bytes = 0;
  for (const KeptResponse& kept : changes.responses) {
    bytes += kept.response->body.size();
  }
  for (const TextChange& change : changes.texts) {
    bytes += change.text.size();
  }
  const bool starts =
      kind == Work::starts && !(changes.operations.empty() && changes.fences.empty());
  // Bytes go into a log first, and so are written twice.
  if ((starts && room.is_reserve) ||
      (bytes > most_near_bytes && 2 * (work.bytes() + bytes) > room.bytes)) {
    return refuse_for_full_disk();
  }
  return std::nullopt;
}

void Transaction::apply(Changes&& changes) {
  Needs needs = loader_.needs(nothing_found, context);
  apply(changes, needs);
}

void Transaction::add_followers(Changes& changes, Needs& needs) const {
  for (const Operation& after : changes.operations) {
    const auto& operations = loader_.cache.operations;
    const auto entry = has_been_doubted(after) ? operations.find(after.id) : operations.end();
    if (entry == operations.end() || !entry->second.row) {
      continue;
    }
    const Operation& before = known(entry->second.row);
    for (const FenceName& name : followers_of(before, after)) {
      const auto view = needs.rows.damage.fences.contains(name) ? std::nullopt : needs.fence(name);
      if (!view || view->task() == nullptr) {
        continue;
      }
      const auto changed = std::ranges::find(changes.fences, name, &Fence::name);
      const bool is_new = changed == changes.fences.end();
      if (auto task = follow(is_new ? *view->fence : *changed, before, after, context.now)) {
        (is_new ? changes.fences.emplace_back() : *changed) = std::move(*task);
      }
    }
  }
}

bool Transaction::apply(Changes& changes, Needs& needs) {
  add_followers(changes, needs);
  needs.changes(changes);
  if (!needs.is_met()) {
    return false;
  }
  if (changes.admitted != nullptr) {
    if (auto warning =
            duplicates_.note(*changes.admitted, changes.operations.back().id, context.now)) {
      changes.events.push_back(std::move(*warning));
    }
  }
  for (const Operation& operation :
       cluster_ != nullptr ? changes.operations : std::span<Operation>()) {
    loader_.held.remember(operation, context.now);
  }
  work.apply(changes);
  loader_.drawn.take_up_to(context.last);
  for (Event& event : changes.events) {
    if (!room.is_reserve || !is_notice(event.kind)) {
      trail.record(std::move(event), context.now);
    }
  }
  if (changes.pauses) {
    context.paused_until = never;
  }
  for (const FenceName& name : work.take_eased()) {
    prefetch([&](Needs& more) { more.fence(name); });
    bring_up_to_date(name);
  }
  return true;
}

void Transaction::bring_up_to_date(const FenceName& task) {
  apply(picket::bring_up_to_date(Rows(loader_.cache, nothing_found).fence(task), context));
}

bool Transaction::load(Needs::Missing& missing, Loader::Locks how) {
  if (!missing.rows.is_empty() || !missing.notes.empty() || !missing.lines.empty() ||
      !missing.labels.empty()) {
    store();
  }
  return loader_.load(missing, how, context.now, work.next_task_due);
}

void Transaction::prefetch(const Naming& name) {
  // Where a search costs no round trip, naming twice would cost more than it saves.
  const int rounds = cluster_ != nullptr ? 4 : 1;
  for (int round = 0; round < rounds; ++round) {
    Needs needs = loader_.needs(nothing_found, context);
    if (cluster_ == nullptr) {
      needs.go_blind();
    }
    name(needs);
    if (!load(needs.missing())) {
      return;
    }
  }
}

bool Transaction::try_lock(Lock lock) {
  prefetch([&](Needs& needs) { needs.lock(lock); });
  return held().covers(lock);
}

std::vector<const Operation*> Transaction::load(const std::vector<OperationId>& ids) {
  prefetch([&](Needs& needs) {
    std::ranges::for_each(ids, [&](OperationId id) { needs.operation(id); });
  });
  std::vector<const Operation*> rows;
  for (const OperationId id : ids) {
    const auto entry = loader_.cache.operations.find(id);
    if (entry != loader_.cache.operations.end() && entry->second.row) {
      rows.push_back(&*entry->second.row);
    } else if (loader_.cache.damage.operations.contains(id)) {
      postpone(Write::postponed_operation, number(id));
    }
  }
  return rows;
}

std::vector<const Fence*> Transaction::load(const std::vector<FenceName>& names) {
  prefetch([&](Needs& needs) {
    std::ranges::for_each(names, [&](const FenceName& name) { needs.fence(name, Use::change); });
  });
  std::vector<const Fence*> rows;
  for (const FenceName& name : names) {
    if (!held().covers({topic_of(name), true})) {
      continue;
    }
    if (const std::optional<Fence>& row = loader_.cache.fences.at(name).row) {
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

bool Transaction::fetch(Needs::Missing& missing, Found& found) {
  load(missing);
  if (!held().covers(missing.locks)) {
    lacking = std::move(missing.locks);
    return false;
  }
  for (const FenceName& task : missing.outdated) {
    bring_up_to_date(task);
  }
  if (missing.due_probes) {
    found.due_probes.emplace();
    for (const Operation* const operation :
         load(reader().find(&Searches::due_probes, context.now, *missing.due_probes))) {
      if (probe_due_at(*operation) <= context.now) {  // else another node has just taken it
        found.due_probes->push_back(operation->id);
      }
    }
  }
  return true;
}

}  // namespace picket::ledger
