#include "proxy/ledger/engine/unit_of_work.hpp"

#include <tuple>

#include "policy/state/leases.hpp"
#include "policy/state/resolution.hpp"
#include "proxy/ledger/store/columns.hpp"

namespace picket::ledger {

template <class Implied>
void UnitOfWork::Moved<Implied>::erase(const Implied& row, bool may_be_new) {
  if (!may_be_new || std::erase(added, row) == 0) {
    erased.push_back(row);
  }
}

template <class Implied>
void UnitOfWork::Moved<Implied>::flush(Store& store, Write adding, Write erasing) {
  for (const auto& [kind, rows] : {std::pair(erasing, &erased), std::pair(adding, &added)}) {
    for (const Implied& row : *rows) {
      store.write(kind, columns(row));
    }
    rows->clear();
  }
}

void UnitOfWork::apply(Changes& changes) {
  if (changes.shreds) {
    store_.shred();
  }
  for (Fence& fence : changes.fences) {
    put(std::move(fence));
  }
  for (const FenceName& name : changes.forgotten_fences) {
    change(name).reset();
  }
  for (Operation& operation : changes.operations) {
    put(std::move(operation));
  }
  for (const OperationId id : changes.forgotten_operations) {
    erase(id);
  }
  for (KeptResponse& kept : changes.responses) {
    std::erase_if(pending_.responses,
                  [&](const auto& it) { return it.operation == kept.operation; });
    std::erase(pending_.erased_responses, kept.operation);
    cache_.keep(kept.operation, kept.response);
    pending_.bytes += kept.response->body.size();
    pending_.responses.push_back(std::move(kept));
  }
  // Texts and receipts go straight to the store.
  for (const TextChange& change : changes.texts) {
    put(change);
  }
  for (const auto& [key, until, receipt] : changes.receipts) {
    store_.put(Write::receipt, {Blob{key.view()}, ticks(until), Blob{encode(receipt)}});
    cache_.receipts[key] = {{.record = receipt}};
    pending_.changed.push_back(topic_of(key));
  }
  for (const Digest& key : changes.forgotten_receipts) {
    store_.put(Write::erased_receipt, {Blob{key.view()}});
    cache_.receipts.erase(key);
  }
}

void UnitOfWork::put(const TextChange& change) {
  const auto& [task, kind, text] = change;
  using enum TextChange::Kind;
  if (kind == no_result) {
    store_.put(Write::erased_result, {task.text});
  } else if (kind == no_texts) {
    store_.put(Write::erased_texts, {task.text});
    store_.put(Write::old_landmarks, {task.text, std::int64_t{0}});
  } else {
    store_.put(kind == payload  ? Write::payload
               : kind == result ? Write::result
                                : Write::checkpoint,
               {task.text, Blob{text}});
  }
  pending_.bytes += text.size();
  forget_notes(task);
}

void UnitOfWork::forget_notes(const FenceName& task) {
  if (const auto entry = cache_.fences.find(task); entry != cache_.fences.end()) {
    entry->second.notes.reset();
  }
}

std::optional<Fence>& UnitOfWork::change(const FenceName& name) {
  RowCache::FenceEntry& entry = cache_.fences.at(name);
  pending_.changed.push_back(topic_of(name));
  if (!std::exchange(entry.is_dirty, true)) {
    pending_.fences.push_back(name);
  }
  return entry.row;
}

void UnitOfWork::put(Fence fence) {
  std::optional<Fence>& row = change(fence.name);
  if (fence.task) {
    Task& task = *fence.task;
    invariant(fence.token >= Token::none && task.sequence > 0, "a command names the ids it takes");
    context_.last.token = std::max(context_.last.token, fence.token);
    context_.last.task = std::max(context_.last.task, task.sequence);
    task.waits_until = waits_until(fence, cache_.fences.at(fence.name).holds, context_.now);
    next_task_due = std::min(next_task_due, due_at(fence));
    TaskCounts& counts = pending_.counts[task.pool];
    ++counts[task.group()];
    if (row) {
      --counts[row->as_task().group()];
    }
    // Now and then, as few tasks are claimed so often.
    if (row && row->token != fence.token && task.claim_count % 16 == 0) {
      store_.put(Write::old_landmarks, {fence.name.text, std::int64_t{most_writes_told}});
    }
    if (const auto before = row ? standing_of(*row) : std::nullopt) {
      cache_.lines.remove(task.pool, *before);
    }
    if (const auto standing = standing_of(fence)) {
      cache_.lines.add(task.pool, *standing);
      pending_.changed.push_back(topic_of_pool(task.pool));
    }
  }
  row = std::move(fence);
}

void UnitOfWork::put(Operation&& operation) {
  RowCache::OperationEntry& entry = cache_.operations[operation.id];
  const Attempt& latest = operation.attempts.back();
  if (!entry.row || entry.row->attempts.back().id != latest.id) {
    pending_.admitted.push_back({operation.id, latest.id});
    list_under_further_fences(operation);
  }
  if (entry.row) {
    pending_.changed.push_back(topic_of(operation.id));
    if (!operation.has_response) {
      drop_response(entry);
    }
    move_doubts(operation.id, doubts_of(*entry.row), doubts_of(operation));
  } else {
    invariant(operation.id > std::max(context_.last.operation, OperationId::none),
              "an operation is read before it is changed, and a new one's id is named");
    context_.last.operation = operation.id;
    cache_.weigh(operation);
    leave_landmark(operation);
    if (operation.key) {
      cache_.keys[operation.key_hash] = operation.id;
    }
  }
  move_holds(entry, holds_of(operation));
  move_labels(entry, labels_of(operation));
  if (!std::exchange(entry.is_dirty, true)) {
    pending_.operations.push_back(operation.id);
  }
  entry.row = std::move(operation);
}

void UnitOfWork::list_under_further_fences(const Operation& operation) {
  const FenceName* const first = operation.fence();
  for (const FenceName& fence : operation.attempts.back().fences) {
    if (!operation.is_observed && (first == nullptr || fence != *first)) {
      store_.put(Write::further_fence, {number(operation.id), fence.text});
    }
  }
}

// An index of all writes by task would cost a page for each. With one write for each bucket, the
// index by bucket and fence finds the rest.
void UnitOfWork::leave_landmark(const Operation& operation) {
  const FenceName* const fence = operation.fence();
  const auto entry = fence != nullptr ? cache_.fences.find(*fence) : cache_.fences.end();
  if (entry == cache_.fences.end() || operation.is_observed) {
    return;
  }
  const std::optional<Fence>& row = entry->second.row;
  if (!row || !row->task) {
    return;
  }
  const std::int64_t bucket = number(operation.id) >> bucket_bits;
  if (std::exchange(marked_bucket_, bucket) != bucket) {
    marked_.clear();
  }
  if (marked_.insert(row->token).second) {
    pending_.landmarks.emplace_back(*fence, operation.id);
  }
}

void UnitOfWork::erase(OperationId id) {
  RowCache::OperationEntry& entry = cache_.operations.at(id);
  if (entry.is_dirty) {
    flush();
  }
  if (const auto& attempts = known(entry.row).attempts;
      attempts.size() > 1 || attempts.front().fences.size() > 1) {
    store_.put(Write::erased_further_fences, {number(id)});
  }
  drop_response(entry);
  move_holds(entry, {});
  move_doubts(id, doubts_of(known(entry.row)), {});
  move_labels(entry, {});
  pending_.erased_operations.push_back(std::move(known(entry.row)));
  entry = {};
}

void UnitOfWork::drop_response(RowCache::OperationEntry& entry) {
  if (const Operation& operation = known(entry.row); operation.has_response) {
    std::erase_if(pending_.responses, [&](const auto& it) { return it.operation == operation.id; });
    pending_.erased_responses.push_back(operation.id);
    pending_.bytes += entry.far_bytes;  // it may be overwritten
    cache_.keep(operation.id, nullptr);
  }
}

void UnitOfWork::remove_hold(const Hold& hold) {
  if (hold.until <= context_.now) {
    return;  // it has been holding nothing back
  }
  const auto entry = cache_.fences.find(hold.fence);
  if (entry != cache_.fences.end()) {
    std::vector<Hold>& holds = entry->second.holds;
    const auto gone = std::ranges::partition(
        holds, [&](const Hold& held) { return held.operation != hold.operation || held != hold; });
    holds.erase(gone.begin(), gone.end());
    if (std::ranges::any_of(holds, [&](const Hold& held) { return held.covers(hold); })) {
      if (store_.cluster() != nullptr) {  // another node may be ending that hold just now
        pending_.changed.push_back(topic_of(hold.fence));
      }
      return;
    }
  }
  pending_.changed.push_back(topic_of(hold.fence));
  const bool may_be_pooled = entry == cache_.fences.end()
                                 ? !hold.fence.is_internal()
                                 : entry->second.row && is_pooled(*entry->second.row);
  if (may_be_pooled) {
    pending_.eased.push_back(hold.fence);
  }
}

void UnitOfWork::move_labels(const RowCache::OperationEntry& entry,
                             const std::vector<Label>& after) {
  const std::vector<Label> before = entry.row ? labels_of(*entry.row) : std::vector<Label>();
  for (const Label& label : before) {
    if (!std::ranges::binary_search(after, label)) {
      pending_.labels.erase(label, entry.is_dirty);
      cache_.forget_searches(label);
    }
  }
  for (const Label& label : after) {
    if (!std::ranges::binary_search(before, label)) {
      pending_.labels.added.push_back(label);
      cache_.forget_searches(label);
    }
  }
}

void UnitOfWork::move_doubts(OperationId id, const std::vector<FenceName>& before,
                             const std::vector<FenceName>& after) {
  for (const auto& [kind, some, others] : {std::tuple(Write::erased_doubt, &before, &after),
                                           std::tuple(Write::doubt, &after, &before)}) {
    for (const FenceName& fence : *some) {
      if (!std::ranges::binary_search(*others, fence)) {
        store_.put(kind, {fence.text, number(id)});
        forget_notes(fence);
      }
    }
  }
}

void UnitOfWork::move_holds(const RowCache::OperationEntry& entry, const std::vector<Hold>& after) {
  const std::vector<Hold> before = entry.row ? holds_of(*entry.row) : std::vector<Hold>();
  for (const Hold& hold : before) {
    if (!std::ranges::binary_search(after, hold)) {
      pending_.holds.erase(hold, entry.is_dirty);
      remove_hold(hold);
    }
  }
  for (const Hold& hold : after) {
    if (!std::ranges::binary_search(before, hold)) {
      pending_.holds.added.push_back(hold);
      if (const auto fence = cache_.fences.find(hold.fence); fence != cache_.fences.end()) {
        fence->second.holds.push_back(hold);
      }
    }
  }
}

void UnitOfWork::flush_operations() {
  std::vector<const Operation*> changed;
  std::vector<Finding> findings;
  for (const OperationId id : pending_.operations) {
    RowCache::OperationEntry& entry = cache_.operations.at(id);
    const Operation& operation = known(entry.row);
    entry.is_dirty = false;
    if (std::exchange(entry.is_stored, true)) {
      changed.push_back(&operation);
    } else {
      store_.write(Write::new_operation, columns(operation, encode(operation)));
    }
    if (auto finding = finding_of(operation)) {
      findings.push_back(std::move(*finding));
    }
    pending_.written.push_back(id);
  }
  pending_.operations.clear();
  for (const Operation* const operation : changed) {
    store_.write(Write::changed_operation, columns(*operation, encode(*operation)));
  }
  for (const Finding& finding : findings) {
    store_.put(Write::finding, {number(finding.operation), Blob{encode(finding)}});
  }
}

void UnitOfWork::flush() {
  flush_operations();
  for (const auto& [id, response] : std::exchange(pending_.responses, {})) {
    store_.put(Write::response, {number(id), Blob{encode(response->head)}, Blob{response->body}});
  }
  pending_.holds.flush(store_, Write::new_hold, Write::erased_hold);
  pending_.labels.flush(store_, Write::label, Write::erased_label);
  for (const Operation& operation : std::exchange(pending_.erased_operations, {})) {
    store_.write(Write::erased_operation, columns(operation, ""));
  }
  for (const OperationId id : std::exchange(pending_.erased_responses, {})) {
    store_.put(Write::erased_response, {number(id)});
  }
  for (const auto& [task, id] : std::exchange(pending_.landmarks, {})) {
    store_.put(Write::landmark, {task.text, number(id)});
  }
  for (const FenceName& name : std::exchange(pending_.fences, {})) {
    RowCache::FenceEntry& entry = cache_.fences.at(name);
    entry.is_dirty = false;
    if (entry.row) {
      store_.write(Write::fence, columns(*entry.row, encode(*entry.row), context_.now));
    } else {
      store_.put(Write::erased_fence, {name.text});
    }
  }
}

void UnitOfWork::flush_counts() {
  const NodeId node = store_.cluster() != nullptr ? context_.node : NodeId::none;
  for (const auto& [pool, counts] : std::exchange(pending_.counts, {})) {
    if (counts.groups != TaskCounts{}.groups) {
      store_.write(Write::counts, columns(pool, node, counts));
    }
  }
}

void UnitOfWork::finish() {
  pending_.admitted.clear();
  pending_.bytes = 0;
  // Most operations are never asked for again once they have ended.
  for (const OperationId id : std::exchange(pending_.written, {})) {
    const auto entry = cache_.operations.find(id);
    if (entry != cache_.operations.end() && entry->second.row &&
        known(entry->second.row).state() != State::in_flight) {
      cache_.keys.erase(known(entry->second.row).key_hash);
      cache_.operations.erase(entry);
    }
  }
}

}  // namespace picket::ledger
