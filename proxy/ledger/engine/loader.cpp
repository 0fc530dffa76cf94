#include "proxy/ledger/engine/loader.hpp"

#include "policy/base/sort_unique.hpp"

namespace picket::ledger {

void Loader::reset(bool is_whole) {
  if (cluster_ != nullptr) {  // other nodes may have changed any row
    cache.clear();
    held.begin(is_whole);
    drawn = {};
  }
}

bool Loader::load(Needs::Missing& missing, Locks how, Time now, Time& next_task_due) {
  const std::vector<Lock> locks = held.take(missing.locks);
  std::vector<Topic> busy;
  if (how == Locks::begin_with) {
    cluster_->begin_beside(locks);
  } else if (!locks.empty()) {
    cluster_->try_lock(locks, busy);
  }
  const bool has_drawn = draw(missing.ids, !locks.empty());
  drop_unlocked(missing);
  if (missing.rows.is_empty() && missing.notes.empty() && missing.receipts.empty() &&
      missing.lines.empty() && missing.labels.empty() && locks.empty() && !has_drawn) {
    return false;
  }
  sort_unique(missing.rows.fences);
  sort_unique(missing.notes);

  Reader& reader = store_.reader();
  std::unordered_map<FenceName, Notes> notes;
  for (const FenceName& task : missing.notes) {
    reader.queue(notes[task].texts, &Searches::texts, task.text, most_near_bytes);
    reader.queue(notes[task].doubts, &Searches::doubts, task.text, most_unresolved);
  }
  std::unordered_map<Digest, std::vector<Stored<Receipt>>> receipts;
  for (const Digest& key : missing.receipts) {
    reader.queue(receipts[key], &Searches::receipt, key);
  }
  std::map<LabelSearch, std::vector<OperationId>> labelled;
  for (const LabelSearch& search : missing.labels) {
    if (const auto [entry, is_new] = labelled.try_emplace(search); is_new) {
      reader.queue_labelled(entry->second, search);
    }
  }
  std::vector<Time> due;
  for (const auto& [name, claimants] : missing.lines) {
    cache.lines.queue(reader, name, claimants);
  }
  if (!missing.lines.empty()) {
    reader.queue(due, &Searches::next_task_due, Time{});
  }
  Loaded loaded = reader.load(missing.rows, now);

  held.lose(busy);
  drop_unlocked(loaded, now);
  drop_unlocked(missing);
  cache.fill(missing.rows, std::move(loaded), reader.damage_log);
  cache.lines.take();
  for (auto& [task, found] : notes) {
    cache.keep(task, {found.texts.empty() ? TaskTexts{} : std::move(found.texts.front()),
                      std::move(found.doubts)});
  }
  for (const Digest& key : missing.receipts) {
    cache.receipts.try_emplace(key, std::move(receipts.at(key)));
  }
  for (const LabelSearch& search : missing.labels) {
    cache.labelled.insert(labelled.extract(search));
  }
  next_task_due = due.empty() ? next_task_due : std::min(next_task_due, due.front());
  return true;
}

bool Loader::draw(const Drawn::Counts& wanted, bool has_new_locks) {
  bool has_drawn = false;
  for (std::size_t index = 0; index < counter_count; ++index) {
    std::deque<std::int64_t>& values = drawn.values.at(index);
    const std::size_t count = std::max(wanted.at(index), values.size());
    if (has_new_locks) {
      values.clear();
    }
    if (values.size() < count) {
      cluster_->draw(static_cast<Counter>(index), count - values.size(), values);
      has_drawn = true;
    }
  }
  return has_drawn;
}

void Loader::drop_unlocked(Needs::Missing& missing) const {
  if (held.is_whole()) {
    return;
  }
  for (auto* const names : {&missing.rows.fences, &missing.notes}) {
    std::erase_if(*names, [this](const FenceName& name) { return !held.covers({topic_of(name)}); });
  }
  for (auto* const keys : {&missing.rows.keys, &missing.receipts}) {
    std::erase_if(*keys, [this](const Digest& key) { return !held.covers({topic_of(key), true}); });
  }
  std::erase_if(missing.labels,
                [this](const LabelSearch& search) { return !held.covers({search.group, true}); });
  std::erase_if(missing.rows.operations, [this](OperationId id) {
    const HeldLocks::Hint* const hint = held.hint(id);
    return hint != nullptr && !held.covers(hint->own);
  });
}

// Only its row tells which lock an operation needs. So one that is known by its id alone is read
// twice: once for a hint, and then under the lock.
void Loader::drop_unlocked(Loaded& loaded, Time now) {
  std::erase_if(loaded.operations, [&](const Operation& operation) {
    const bool is_unlocked = !held.is_whole() && !held.covers(lock_of(operation));
    if (is_unlocked) {
      held.remember(operation, now);
    }
    return is_unlocked;
  });
}

}  // namespace picket::ledger
