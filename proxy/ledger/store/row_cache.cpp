#include "proxy/ledger/store/row_cache.hpp"

#include <fmt/core.h>

namespace picket::ledger {
namespace {

constexpr std::size_t row_weight = 512;

}  // namespace

void RowCache::load(Reader& reader, const Wanted& wanted, Time now) {
  for (const FenceName& name : wanted.fences) {
    weight += row_weight + 2 * name.text.size();
  }
  weight += (wanted.keys.size() + wanted.operations.size()) * row_weight / 4;
  Loaded loaded = reader.load(wanted, now);
  damage.fences.merge(loaded.damage.fences);
  damage.operations.merge(loaded.damage.operations);
  damage.keys.merge(loaded.damage.keys);
  for (Fence& fence : loaded.fences) {
    FenceEntry& entry = fences.at(fence.name);
    entry.row = std::move(fence);
  }
  for (Hold& hold : loaded.holds) {
    FenceEntry& entry = fences.at(hold.fence);
    entry.holds.push_back(std::move(hold));
  }
  for (Operation& operation : loaded.operations) {
    if (const auto key = keys.find(operation.key_hash); key != keys.end()) {
      key->second = std::max(key->second, operation.id);
    }
    if (OperationEntry& entry = operations[operation.id]; !entry.row) {
      weigh(operation);
      entry = {.row = std::move(operation), .is_stored = true};
    }
  }
  for (KeptResponse& kept : loaded.responses) {
    keep(kept.operation, std::move(kept.response));
  }
  for (const OperationId id : wanted.responses) {
    if (!operations.at(id).response) {
      damage.responses.insert(id);
      reader.damage_log.note("responses", fmt::format("operation {}", number(id)));
    }
  }
}

void RowCache::keep(OperationId id, std::shared_ptr<const Response> response) {
  weight += row_weight + response->body.size();
  response_bytes += response->body.size();
  operations.at(id).response = std::move(response);
}

void RowCache::weigh(const Operation& operation) {
  if (operation.request) {
    weight += operation.request->query.size() + operation.request->body.size();
  }
  weight += row_weight + operation.path.size() + (operation.key ? operation.key->text.size() : 0);
  for (const Attempt& attempt : operation.attempts) {
    for (const FenceName& fence : attempt.fences) {
      weight += sizeof fence + fence.text.size();
    }
  }
}

void RowCache::forget_damage() {
  for (const FenceName& name : damage.fences) {
    fences.erase(name);
  }
  for (const OperationId id : damage.operations) {
    operations.erase(id);
  }
  for (const auto& [key, id] : damage.keys) {
    keys.erase(key);
  }
  damage = {};
}

void RowCache::clear() {
  damage = {};
  fences.clear();
  operations.clear();
  keys.clear();
  weight = 0;
}

}  // namespace picket::ledger
