#include "proxy/ledger/commands/command.hpp"

#include "policy/base/text.hpp"
#include "policy/state/leases.hpp"

namespace picket::ledger {

FenceView Rows::fence(const FenceName& name) const {
  const auto named = cache_.fences.find(name);
  invariant(named != cache_.fences.end(), "a command reads only what it has named");
  const auto& [kept_name, entry] = *named;
  return {kept_name, entry.row ? &*entry.row : nullptr, entry.holds};
}

const Operation* Rows::operation(OperationId id) const {
  const std::optional<Operation>& row = cache_.operations.at(id).row;
  return row ? &*row : nullptr;
}

const Operation* Rows::latest_with_key(const Digest& key_hash) const {
  const OperationId id = cache_.keys.at(key_hash);
  return id == OperationId::none ? nullptr : operation(id);
}

std::shared_ptr<const Response> Rows::response(OperationId id) const {
  return cache_.operations.at(id).response;
}

Needs::Missing& Needs::lack() {
  is_met_ = false;
  return missing_;
}

std::optional<FenceView> Needs::fence(const FenceName& name) {
  const auto [named, is_new] = cache_.fences.try_emplace(name);
  auto& [kept_name, entry] = *named;
  if (is_new) {
    lack().rows.fences.push_back(name);
  } else if (rows.damage.fences.contains(name)) {
    lack().refusal = refuse_for_damage("the fence " + quote(name.text));
  } else if (entry.row && has_lapsed(*entry.row, context.now)) {
    lack().lapsed.push_back(name);
  }
  if (!is_met_) {
    return std::nullopt;
  }
  std::erase_if(entry.holds, [&](const Hold& hold) { return hold.until <= context.now; });
  return FenceView{kept_name, entry.row ? &*entry.row : nullptr, entry.holds};
}

const Operation* Needs::operation(OperationId id) {
  const auto [named, is_new] = cache_.operations.try_emplace(id);
  if (is_new) {
    lack().rows.operations.push_back(id);
  } else if (rows.damage.operations.contains(id)) {
    lack().refusal = refuse_for_damage(to_string(id)).about(id);
  }
  const std::optional<Operation>& row = named->second.row;
  return is_met_ && row ? &*row : nullptr;
}

const Operation* Needs::latest_with_key(const Digest& key_hash) {
  const auto [named, is_new] = cache_.keys.try_emplace(key_hash);
  if (is_new) {
    lack().rows.keys.push_back(key_hash);
  } else if (const auto damaged = rows.damage.keys.find(key_hash);
             damaged != rows.damage.keys.end()) {
    lack().refusal = refuse_for_damage("this key").about(damaged->second);
  }
  return is_met_ && named->second != OperationId::none ? operation(named->second) : nullptr;
}

void Needs::response(const Operation& operation) {
  if (rows.response(operation.id)) {
    return;
  }
  if (rows.damage.responses.contains(operation.id)) {
    lack().refusal =
        refuse_for_damage("the answer to " + to_string(operation.id)).about(operation.id);
  } else {
    lack().rows.responses.push_back(operation.id);
  }
}

void Needs::receipt(const Digest& key) {
  if (!rows.found.receipts) {
    lack().receipt = key;
  } else if (!rows.found.receipts->empty() && !rows.found.receipts->front().record) {
    lack().refusal = refuse_for_damage("the claim that this key got");
  }
}

void Needs::card(const FenceName& task) {
  if (!rows.found.card) {
    lack().card = task;
  }
}

void Needs::due_probes(std::size_t most) {
  if (!rows.found.due_probes) {
    lack().due_probes = most;
  }
}

void Needs::more_of_line(const Claimant& claimant) { lack().line = &claimant; }

}  // namespace picket::ledger
