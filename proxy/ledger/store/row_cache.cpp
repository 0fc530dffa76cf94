#include "proxy/ledger/store/row_cache.hpp"

#include <fmt/core.h>

namespace picket::ledger {
namespace {

constexpr std::size_t row_weight = 512;

}  // namespace

void RowCache::fill(const Wanted& wanted, Loaded loaded, DamageLog& log) {
  for (const FenceName& name : wanted.fences) {
    fences.try_emplace(name);
    weight += row_weight + 2 * name.text.size();
  }
  for (const Digest& key : wanted.keys) {
    keys.try_emplace(key);
  }
  for (const OperationId id : wanted.operations) {
    operations.try_emplace(id);
  }
  weight += (wanted.keys.size() + wanted.operations.size()) * row_weight / 4;
  damage.fences.merge(loaded.damage.fences);
  damage.operations.merge(loaded.damage.operations);
  damage.keys.merge(loaded.damage.keys);
  for (Fence& fence : loaded.fences) {
    if (const auto entry = fences.find(fence.name); entry != fences.end()) {
      entry->second.row = std::move(fence);
    }
  }
  for (Hold& hold : loaded.holds) {
    if (const auto entry = fences.find(hold.fence); entry != fences.end()) {
      entry->second.holds.push_back(std::move(hold));
    }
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
  for (LoadedResponse& found : loaded.responses) {
    if (const auto entry = operations.find(found.operation); entry != operations.end()) {
      keep(found.operation, std::move(found.response));
      entry->second.far_bytes = found.far_bytes;
    }
  }
  for (const OperationId id : wanted.responses) {
    if (const OperationEntry& entry = operations.at(id); !entry.response && entry.far_bytes == 0) {
      damage.responses.insert(id);
      log.note("responses", fmt::format("operation {}", number(id)));
    }
  }
}

void RowCache::keep(const FenceName& task, TaskNotes notes) {
  if (const auto entry = fences.find(task); entry != fences.end()) {
    weight += notes.texts.near_bytes() + notes.doubts.size() * sizeof(OperationId);
    entry->second.notes = std::move(notes);
  }
}

void RowCache::keep(OperationId id, std::shared_ptr<const Response> response) {
  weight += row_weight + (response ? response->body.size() : 0);
  OperationEntry& entry = operations.at(id);
  entry.response = std::move(response);
  entry.far_bytes = 0;
}

void RowCache::forget_searches(const Label& label) {
  auto each = labelled.lower_bound({label.group, label.name});
  while (each != labelled.end() && each->first.group == label.group &&
         each->first.name == label.name) {
    each = each->first.finds(label) ? labelled.erase(each) : std::next(each);
  }
}

void RowCache::weigh(const Operation& operation) {
  if (operation.step) {
    weight += row_weight + operation.step->request.size() + operation.step->response.size();
  }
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

void RowCache::end_transaction() {
  receipts.clear();
  labelled.clear();
  lines.clear();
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
  end_transaction();
  fences.clear();
  operations.clear();
  keys.clear();
  weight = 0;
}

}  // namespace picket::ledger
