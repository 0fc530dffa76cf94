#include "proxy/ledger/transaction.hpp"

#include <algorithm>

#include "policy/base/units.hpp"
#include "policy/state/finding.hpp"
#include "policy/state/leases.hpp"
#include "policy/state/loss.hpp"
#include "proxy/ledger/codec.hpp"

namespace picket::ledger {
namespace {

constexpr std::size_t most_weight = 32 * mib;
constexpr std::size_t row_weight = 512;

std::size_t weight_of(const Operation& operation) {
  std::size_t weight =
      row_weight + operation.path.size() + (operation.key ? operation.key->text.size() : 0);
  for (const Attempt& attempt : operation.attempts) {
    for (const FenceName& fence : attempt.fences) {
      weight += sizeof fence + fence.text.size();
    }
  }
  return weight;
}

}  // namespace

Transaction::Transaction(Store& store, Duration keep_finished)
    : store_(store), context_{.keep_finished = keep_finished} {}

void Transaction::prefetch(Wanted wanted) {
  // Each row gets its entry now, which stays empty if the store has no such row.
  std::erase_if(wanted.fences,
                [&](const FenceName& name) { return !fences_.try_emplace(name).second; });
  std::erase_if(wanted.keys, [&](const Digest& key) { return !keys_.try_emplace(key).second; });
  std::erase_if(wanted.operations,
                [&](OperationId id) { return !operations_.try_emplace(id).second; });
  if (wanted.is_empty()) {
    return;
  }
  for (const FenceName& name : wanted.fences) {
    weight_ += row_weight + 2 * name.text.size();
  }
  weight_ += (wanted.keys.size() + wanted.operations.size()) * row_weight / 4;
  keep(store().load(wanted, now()));
}

void Transaction::keep(Loaded loaded) {
  for (Fence& fence : loaded.fences) {
    FenceEntry& entry = fences_.at(fence.name);
    entry.row = std::move(fence);
  }
  for (Hold& hold : loaded.holds) {
    FenceEntry& entry = fences_.at(hold.fence);
    entry.holds.push_back(std::move(hold));
  }
  for (Operation& operation : loaded.operations) {
    if (const auto key = keys_.find(operation.key_hash); key != keys_.end()) {
      key->second = std::max(key->second, operation.id);
    }
    if (OperationEntry& entry = operations_[operation.id]; !entry.row) {
      weight_ += weight_of(operation);
      entry = {.row = std::move(operation), .is_stored = true};
    }
  }
  for (KeptResponse& kept : loaded.responses) {
    weight_ += row_weight + kept.response->body.size();
    response_bytes_ += kept.response->body.size();
    operations_[kept.operation].response = std::move(kept.response);
  }
}

FenceView Transaction::fence(const FenceName& name) {
  if (!fences_.contains(name)) {
    prefetch({.fences = {name}});
  }
  auto& [kept_name, entry] = *fences_.find(name);
  if (entry.row) {
    apply(lapse(*entry.row, context_));
  }
  std::erase_if(entry.holds, [&](const Hold& hold) { return hold.until <= now(); });
  return {kept_name, entry.row ? &*entry.row : nullptr, entry.holds};
}

const Operation* Transaction::operation(OperationId id) {
  if (!operations_.contains(id)) {
    prefetch({.operations = {id}});
  }
  const std::optional<Operation>& row = operations_.at(id).row;
  return row ? &*row : nullptr;
}

const Operation* Transaction::latest_with_key(const Digest& key_hash) {
  if (!keys_.contains(key_hash)) {
    prefetch({.keys = {key_hash}});
  }
  const OperationId id = keys_.at(key_hash);
  return id == OperationId::none ? nullptr : operation(id);
}

std::shared_ptr<const Response> Transaction::response(OperationId id) {
  const Operation* const row = operation(id);
  if (row == nullptr || !row->has_response) {
    return nullptr;
  }
  if (!operations_.at(id).response) {
    prefetch({.responses = {id}});
  }
  if (!operations_.at(id).response) {
    throw StoreError("the ledger has lost the response of " + to_string(id));
  }
  return operations_.at(id).response;
}

void Transaction::apply(Changes changes) {
  for (Fence& fence : changes.fences) {
    put(std::move(fence));
  }
  for (Operation& operation : changes.operations) {
    put(std::move(operation));
  }
  for (KeptResponse& kept : changes.responses) {
    put_response(kept.operation, std::move(kept.response));
  }
  for (const FenceName& name : changes.forgotten_fences) {
    erase_fence(name);
  }
  for (Event& event : changes.events) {
    record(std::move(event));
  }
}

void Transaction::record(Event event) {
  event.at = now();
  if (is_notice(event.kind)) {
    notices_.add(std::move(event));
  } else {
    write_notices();
    put(std::move(event));
  }
}

void Transaction::jump_counters(const Counters& other) {
  context_.last = jump(context_.last, other, now());
}

void Transaction::put(Fence fence) {
  FenceEntry& entry = fences_.at(fence.name);
  if (fence.task) {
    context_.last.token = std::max(context_.last.token, fence.token);
    context_.last.task = std::max(context_.last.task, fence.task->sequence);
    if (fence.task->state == TaskState::open) {
      changed_.push_back(topic_of_pool(fence.task->pool));
    }
  }
  mark_dirty(fence.name, entry);
  entry.row = std::move(fence);
}

void Transaction::erase_fence(const FenceName& name) {
  FenceEntry& entry = fences_.at(name);
  mark_dirty(name, entry);
  entry.row.reset();
}

void Transaction::mark_dirty(const FenceName& name, FenceEntry& entry) {
  changed_.push_back(topic_of(name));
  if (!std::exchange(entry.is_dirty, true)) {
    dirty_fences_.push_back(name);
  }
}

void Transaction::put(Operation operation) {
  OperationEntry& entry = operations_[operation.id];
  const Attempt& latest = operation.attempts.back();
  if (!entry.row || entry.row->attempts.back().id != latest.id) {
    admitted_.push_back({operation.id, latest.id});
  }
  if (entry.row) {
    changed_.push_back(topic_of(operation.id));
    if (!operation.has_response) {
      drop_response(*entry.row);
    }
  } else {
    invariant(operation.id > context_.last.operation, "an operation is read before it is changed");
    context_.last.operation = operation.id;
    weight_ += weight_of(operation);
    if (operation.key) {
      keys_[operation.key_hash] = operation.id;
    }
  }
  move_holds(entry.row ? holds_of(*entry.row) : std::vector<Hold>(), holds_of(operation));
  if (!std::exchange(entry.is_dirty, true)) {
    dirty_operations_.push_back(operation.id);
  }
  entry.row = std::move(operation);
}

void Transaction::erase_operation(OperationId id) {
  OperationEntry& entry = operations_.at(id);
  if (entry.is_dirty) {
    flush();
  }
  drop_response(known(entry.row));
  move_holds(holds_of(known(entry.row)), {});
  pending_.erased_operations.push_back(std::move(known(entry.row)));
  entry = {};
}

void Transaction::put_response(OperationId id, std::shared_ptr<const Response> response) {
  std::erase_if(pending_.responses,
                [id](const KeptResponse& kept) { return kept.operation == id; });
  std::erase(pending_.erased_responses, id);
  response_bytes_ += response->body.size();
  weight_ += response->body.size();
  operations_.at(id).response = response;
  pending_.responses.push_back({id, std::move(response)});
}

void Transaction::drop_response(const Operation& operation) {
  if (operation.has_response) {
    std::erase_if(pending_.responses,
                  [&](const KeptResponse& kept) { return kept.operation == operation.id; });
    pending_.erased_responses.push_back(operation.id);
    operations_.at(operation.id).response.reset();
  }
}

bool Transaction::remove_hold(const Hold& hold) {
  const auto entry = fences_.find(hold.fence);
  if (entry == fences_.end()) {
    return true;
  }
  std::vector<Hold>& holds = entry->second.holds;
  std::erase_if(holds,
                [&](const Hold& held) { return held.operation == hold.operation && held == hold; });
  return std::ranges::none_of(holds, [&](const Hold& held) { return held.covers(hold); });
}

void Transaction::move_holds(const std::vector<Hold>& before, const std::vector<Hold>& after) {
  for (const Hold& hold : before) {
    if (!std::ranges::binary_search(after, hold)) {
      --hold_changes_[hold];
      if (remove_hold(hold)) {
        changed_.push_back(topic_of(hold.fence));
      }
    }
  }
  for (const Hold& hold : after) {
    if (!std::ranges::binary_search(before, hold)) {
      ++hold_changes_[hold];
      if (const auto entry = fences_.find(hold.fence); entry != fences_.end()) {
        entry->second.holds.push_back(hold);
      }
    }
  }
}

void Transaction::put(Event event) {
  event.id = ++context_.last.event;
  ++event_counts_[event.kind];
  pending_.events.push_back(std::move(event));
}

void Transaction::write_notices() {
  for (Event& notice : notices_.take()) {
    put(std::move(notice));
  }
}

void Transaction::flush() {
  for (FenceName& name : std::exchange(dirty_fences_, {})) {
    FenceEntry& entry = fences_.at(name);
    entry.is_dirty = false;
    if (entry.row) {
      pending_.fences.push_back(&*entry.row);
    } else {
      pending_.erased_fences.push_back(std::move(name));
    }
  }
  for (const OperationId id : std::exchange(dirty_operations_, {})) {
    OperationEntry& entry = operations_.at(id);
    entry.is_dirty = false;
    const bool is_stored = std::exchange(entry.is_stored, true);
    (is_stored ? pending_.changed_operations : pending_.new_operations)
        .push_back(&known(entry.row));
    written_operations_.push_back(id);
    if (const auto finding = finding_of(known(entry.row))) {
      const std::string record = encode(*finding);
      store_.sql().execute(
          "INSERT INTO findings VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET record = $2",
          {number(id), Blob{record}});
    }
  }
  for (const auto& [hold, change] : std::exchange(hold_changes_, {})) {
    if (change != 0) {
      (change > 0 ? pending_.new_holds : pending_.erased_holds).push_back(hold);
    }
  }
  store_.write(std::exchange(pending_, {}));
}

Store& Transaction::store() {
  flush();
  return store_;
}

Header Transaction::begin() {
  const Header header = store_.begin();
  if (header.is_changed_by_others) {
    forget_rows();
  }
  context_.now = header.clock;
  context_.last = header.last;
  context_.paused_until = header.paused_until;
  response_bytes_ = 0;
  return header;
}

void Transaction::join() {
  context_.node = context_.last.node = NodeId{static_cast<std::int64_t>(context_.last.node) + 1};
}

void Transaction::commit() {
  store().commit({now(), context_.last, context_.paused_until});
  admitted_.clear();
  // Most operations are never asked for again once they have ended.
  for (const OperationId id : std::exchange(written_operations_, {})) {
    const auto entry = operations_.find(id);
    if (entry != operations_.end() && entry->second.row &&
        known(entry->second.row).state() != State::in_flight) {
      keys_.erase(known(entry->second.row).key_hash);
      operations_.erase(entry);
    }
  }
  if (weight_ > most_weight) {
    forget_rows();
  }
}

void Transaction::forget_rows() {
  fences_.clear();
  operations_.clear();
  keys_.clear();
  weight_ = 0;
}

void Transaction::discard() {
  forget_rows();
  pending_ = {};
  dirty_fences_.clear();
  dirty_operations_.clear();
  hold_changes_.clear();
  written_operations_.clear();
  admitted_.clear();
  changed_.clear();
  notices_.take();
}

}  // namespace picket::ledger
