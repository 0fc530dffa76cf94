#include "proxy/ledger/engine/unit_of_work.hpp"

#include "proxy/ledger/store/columns.hpp"

namespace picket::ledger {

void UnitOfWork::apply(Changes& changes) {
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
    pending_.responses.push_back(std::move(kept));
  }
  // Texts and receipts are in no cache, and go straight to the store.
  for (const auto& [task, kind, text] : changes.texts) {
    if (kind == TextChange::Kind::payload || kind == TextChange::Kind::result) {
      store_.put(kind == TextChange::Kind::payload ? Write::payload : Write::result,
                 {task.text, text});
    } else {
      store_.put(kind == TextChange::Kind::no_result ? Write::erased_result : Write::erased_texts,
                 {task.text});
    }
  }
  for (const auto& [key, until, receipt] : changes.receipts) {
    store_.put(Write::receipt, {Blob{key.view()}, ticks(until), Blob{encode(receipt)}});
    pending_.changed.push_back(topic_of(key));
  }
  for (const Digest& key : changes.forgotten_receipts) {
    store_.put(Write::erased_receipt, {Blob{key.view()}});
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
  if (fence.task) {
    last_.token = std::max(last_.token, fence.token);
    last_.task = std::max(last_.task, fence.task->sequence);
    if (fence.task->state == TaskState::open) {
      pending_.changed.push_back(topic_of_pool(fence.task->pool));
    }
  }
  std::optional<Fence>& row = change(fence.name);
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
  } else {
    invariant(operation.id > last_.operation, "an operation is read before it is changed");
    last_.operation = operation.id;
    cache_.weigh(operation);
    if (operation.key) {
      cache_.keys[operation.key_hash] = operation.id;
    }
  }
  move_holds(entry.row ? holds_of(*entry.row) : std::vector<Hold>(), holds_of(operation));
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
  move_holds(holds_of(known(entry.row)), {});
  pending_.erased_operations.push_back(std::move(known(entry.row)));
  entry = {};
}

void UnitOfWork::drop_response(RowCache::OperationEntry& entry) {
  if (const Operation& operation = known(entry.row); operation.has_response) {
    std::erase_if(pending_.responses, [&](const auto& it) { return it.operation == operation.id; });
    pending_.erased_responses.push_back(operation.id);
    entry.response.reset();
  }
}

bool UnitOfWork::remove_hold(const Hold& hold) {
  const auto entry = cache_.fences.find(hold.fence);
  if (entry == cache_.fences.end()) {
    return true;
  }
  std::vector<Hold>& holds = entry->second.holds;
  std::erase_if(holds,
                [&](const Hold& held) { return held.operation == hold.operation && held == hold; });
  return std::ranges::none_of(holds, [&](const Hold& held) { return held.covers(hold); });
}

void UnitOfWork::move_holds(const std::vector<Hold>& before, const std::vector<Hold>& after) {
  for (const Hold& hold : before) {
    if (!std::ranges::binary_search(after, hold)) {
      --pending_.holds[hold];
      if (remove_hold(hold)) {
        pending_.changed.push_back(topic_of(hold.fence));
      }
    }
  }
  for (const Hold& hold : after) {
    if (!std::ranges::binary_search(before, hold)) {
      ++pending_.holds[hold];
      if (const auto entry = cache_.fences.find(hold.fence); entry != cache_.fences.end()) {
        entry->second.holds.push_back(hold);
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
  for (const int sign : {-1, 1}) {
    for (const auto& [hold, balance] : pending_.holds) {
      if (balance == sign) {
        store_.write(sign > 0 ? Write::new_hold : Write::erased_hold, columns(hold));
      }
    }
  }
  pending_.holds.clear();
  for (const Operation& operation : std::exchange(pending_.erased_operations, {})) {
    store_.write(Write::erased_operation, columns(operation, ""));
  }
  for (const OperationId id : std::exchange(pending_.erased_responses, {})) {
    store_.put(Write::erased_response, {number(id)});
  }
  for (const FenceName& name : std::exchange(pending_.fences, {})) {
    RowCache::FenceEntry& entry = cache_.fences.at(name);
    entry.is_dirty = false;
    if (entry.row) {
      store_.write(Write::fence, columns(*entry.row, encode(*entry.row)));
    } else {
      store_.put(Write::erased_fence, {name.text});
    }
  }
}

void UnitOfWork::finish() {
  pending_.admitted.clear();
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
