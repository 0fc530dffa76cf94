#include "proxy/ledger/commands/command.hpp"

#include <numeric>

#include "policy/base/text.hpp"
#include "policy/state/leases.hpp"

namespace picket::ledger {

FenceView Rows::fence(const FenceName& name) const {
  const auto named = cache_.fences.find(name);
  invariant(named != cache_.fences.end(), "a command reads only what it has named");
  const auto& [kept_name, entry] = *named;
  return {kept_name, entry.row ? &*entry.row : nullptr, entry.holds};
}

const TaskNotes& Rows::notes(const FenceName& task) const {
  return known(cache_.fences.at(task).notes);
}

const Operation* Rows::operation(OperationId id) const {
  const std::optional<Operation>& row = cache_.operations.at(id).row;
  return row ? &*row : nullptr;
}

const Operation* Rows::latest_with_key(const Digest& key_hash) const {
  const OperationId id = cache_.keys.at(key_hash);
  return id == OperationId::none ? nullptr : operation(id);
}

const Receipt* Rows::receipt(const Digest& key) const {
  const auto& stored = cache_.receipts.at(key);
  return stored.empty() ? nullptr : &known(stored.front().record);
}

const FenceName* Rows::first_in_line(const Claimant& claimant, std::size_t ahead) const {
  const Lines::Line* const line = cache_.lines.find({claimant.pool, claimant.caller.prefix});
  if (line == nullptr) {
    return nullptr;
  }
  for (const Standing& standing : line->tasks) {
    // Its row may be damaged, or another node may have taken it by name before it was locked.
    const auto entry = cache_.fences.find(standing.task);
    const bool stands = entry == cache_.fences.end() ||
                        (entry->second.row && standing_of(*entry->second.row) == standing);
    if (stands && ahead-- == 0) {
      return &standing.task;
    }
  }
  return nullptr;
}

LoadedResponse Rows::response(OperationId id) const {
  const RowCache::OperationEntry& entry = cache_.operations.at(id);
  return {id, entry.response, entry.far_bytes};
}

std::vector<std::int64_t> Rows::next_sequences(const Context& context, std::size_t count) const {
  std::vector<std::int64_t> values(count);
  if (drawn_ == nullptr) {
    std::iota(values.begin(), values.end(), context.last.task + 1);
  } else {
    std::copy_n(drawn_->values.at(static_cast<std::size_t>(Counter::task)).begin(), count,
                values.begin());
  }
  return values;
}

std::span<const OperationId> Rows::labelled(const LabelSearch& search) const {
  return cache_.labelled.at(search);
}

Needs::Missing& Needs::lack() {
  is_met_ = false;
  return missing_;
}

void Needs::begin_command(std::span<const Lock> lacked) {
  is_met_ = !is_blind_;
  for (const Lock wanted : lacked) {
    lock(wanted);
  }
}

void Needs::lock(Lock lock) {
  if (!held_.covers(lock)) {
    lack().locks.push_back(lock);
  }
}

std::pair<const FenceName, RowCache::FenceEntry>* Needs::entry_of(const FenceName& name, Use use) {
  if (!held_.is_whole()) {
    lock({topic_of(name), use == Use::change});
  }
  const auto named = cache_.fences.find(name);
  if (named == cache_.fences.end()) {
    lack().rows.fences.push_back(name);
    return nullptr;
  }
  return &*named;
}

std::optional<FenceView> Needs::fence(const FenceName& name, Use use) {
  auto* const named = entry_of(name, use);
  if (!is_met_) {
    return std::nullopt;
  }
  auto& [kept_name, entry] = *named;
  std::erase_if(entry.holds, [&](const Hold& hold) { return hold.until <= context.now; });
  const FenceView view{kept_name, entry.row ? &*entry.row : nullptr, entry.holds};
  if (rows.damage.fences.contains(name)) {
    lack().refusal = refuse_for_damage("the fence " + quote(name.text));
  } else if (is_outdated(view, context.now)) {
    lock({topic_of(name), true});
    lack().outdated.push_back(name);
  }
  return is_met_ ? std::optional(view) : std::nullopt;
}

const Operation* Needs::operation(OperationId id) {
  const auto named = cache_.operations.find(id);
  if (named == cache_.operations.end()) {
    lack().rows.operations.push_back(id);
    if (const HeldLocks::Hint* const hint = held_.is_whole() ? nullptr : held_.hint(id)) {
      lock(hint->own);
      std::ranges::for_each(hint->fences, [&](const auto& name) { entry_of(name, Use::check); });
    }
  } else if (rows.damage.operations.contains(id)) {
    lack().refusal = refuse_for_damage(to_string(id)).about(id);
  }
  return is_met_ && named->second.row ? &*named->second.row : nullptr;
}

const Operation* Needs::latest_with_key(const Digest& key_hash) {
  const auto named = cache_.keys.find(key_hash);
  if (named == cache_.keys.end()) {
    lock({topic_of(key_hash), true});
    lack().rows.keys.push_back(key_hash);
  } else if (const auto damaged = rows.damage.keys.find(key_hash);
             damaged != rows.damage.keys.end()) {
    lack().refusal = refuse_for_damage("this key").about(damaged->second);
  }
  return is_met_ && named->second != OperationId::none ? operation(named->second) : nullptr;
}

const Receipt* Needs::receipt(const Digest& key) {
  const auto named = cache_.receipts.find(key);
  if (named == cache_.receipts.end()) {
    lock({topic_of(key), true});
    lack().receipts.push_back(key);
  } else if (!named->second.empty() && !named->second.front().record) {
    lack().refusal = refuse_for_damage("the claim that this key got");
  }
  return is_met_ ? rows.receipt(key) : nullptr;
}

std::span<const OperationId> Needs::labelled(const LabelSearch& search) {
  const auto named = cache_.labelled.find(search);
  if (named == cache_.labelled.end()) {
    lock({search.group, true});
    lack().labels.push_back(search);
  }
  return is_met_ ? named->second : std::span<const OperationId>();
}

const FenceName* Needs::first_in_line(const Claimant& claimant) {
  lock({topic_of_pool(claimant.pool), true});
  const Lines::Name name{claimant.pool, claimant.caller.prefix};
  const FenceName* const task = rows.first_in_line(claimant, claimants_[name]++);
  if (const Lines::Line* const line = cache_.lines.find(name);
      task == nullptr && (line == nullptr || !line->is_whole)) {
    ++lack().lines[name];
  }
  return is_met_ ? task : nullptr;
}

void Needs::response(const Operation& operation) {
  if (rows.response(operation.id).is_read()) {
    return;
  }
  if (rows.damage.responses.contains(operation.id)) {
    lack().refusal =
        refuse_for_damage("the answer to " + to_string(operation.id)).about(operation.id);
  } else {
    lack().rows.responses.push_back(operation.id);
  }
}

void Needs::notes(const FenceName& task) {
  if (const auto named = cache_.fences.find(task);
      named == cache_.fences.end() || !named->second.notes) {
    lack().notes.push_back(task);
  }
}

void Needs::next(Counter counter, std::size_t count) {
  const auto index = static_cast<std::size_t>(counter);
  if (drawn_ != nullptr) {
    missing_.ids.at(index) += count;
    is_met_ = is_met_ && drawn_->values.at(index).size() >= count;
  }
}

void Needs::due_probes(std::size_t most) {
  if (!rows.found.due_probes) {
    lack().due_probes = most;
  }
}

void Needs::holds(std::span<const Hold> some, std::span<const Hold> but_for) {
  for (const Hold& hold : some) {
    if (hold.until > context.now && !std::ranges::binary_search(but_for, hold)) {
      // Of two reports side by side, neither would see that the task has drained.
      if (const auto* const named = entry_of(hold.fence, Use::check);
          named != nullptr && named->second.row && is_pooled(*named->second.row)) {
        lock({topic_of(hold.fence), true});
      }
    }
  }
}

void Needs::changes(const Changes& changes) {
  if (held_.is_whole()) {
    return;
  }
  for (const Fence& changed : changes.fences) {
    lock({topic_of(changed.name), true});
  }
  for (const FenceName& name : changes.forgotten_fences) {
    lock({topic_of(name), true});
  }
  for (const Operation& changed : changes.operations) {
    const auto entry = cache_.operations.find(changed.id);
    const std::vector<Hold> before = entry != cache_.operations.end() && entry->second.row
                                         ? holds_of(*entry->second.row)
                                         : std::vector<Hold>();
    const std::vector<Hold> after = holds_of(changed);
    holds(before, after);
    holds(after, before);
  }
  for (const OperationId id : changes.forgotten_operations) {
    holds(holds_of(*rows.operation(id)), {});
  }
}

}  // namespace picket::ledger
