#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "policy/state/doubt.hpp"
#include "policy/state/labels.hpp"
#include "policy/state/leases.hpp"
#include "policy/state/pools.hpp"
#include "policy/state/probing.hpp"
#include "tests/support/writes.hpp"

namespace picket::test {

/// The ledger's rows in maps. It stores what the rules change, and decides nothing.
struct MemoryLedger final : Lookup {
  Context context{.now = start_time, .node = NodeId{1}, .keep_finished = std::chrono::hours(1)};
  std::map<FenceName, Fence> fences;
  std::map<FenceName, std::string> payloads;
  std::map<FenceName, std::string> results;
  std::map<FenceName, std::string> checkpoints;
  std::map<std::string, Receipt> receipts;  // by the bytes of their keys
  std::map<OperationId, Operation> operations;
  std::map<OperationId, std::shared_ptr<const Response>> responses;
  std::vector<Event> events;

  /// Records a lapsed lease first, as the real ledger does. It lasts until the name's next view.
  FenceView view(const FenceName& name) {
    if (fences.contains(name)) {
      apply(lapse(fences.at(name), context));
    }
    auto& [kept_name, holds] = *holds_.insert_or_assign(name, std::vector<Hold>()).first;
    for (const auto& [id, each] : operations) {
      for (const Hold& hold : holds_of(each)) {
        if (hold.fence == name && hold.until > context.now) {
          holds.push_back(hold);
        }
      }
    }
    if (const auto found = fences.find(name); found != fences.end() && found->second.task) {
      found->second.task->waits_until = waits_until(found->second, holds, context.now);
    }
    return {kept_name, fences.contains(name) ? &fences.at(name) : nullptr, holds};
  }

  const Operation* latest_with(const std::optional<Key>& key) const {
    const Operation* latest = nullptr;
    for (const auto& [id, each] : operations) {
      latest = key && each.key == key ? &each : latest;
    }
    return latest;
  }

  std::span<const OperationId> find(const LabelSearch& search) override {
    std::vector<OperationId>& ids = found_[search] = {};
    for (const auto& [id, each] : operations) {
      if (std::ranges::any_of(labels_of(each), [&](const Label& it) { return search.finds(it); })) {
        ids.push_back(id);
      }
    }
    if (search.kind == LabelSearch::Kind::newest_at) {
      std::ranges::reverse(ids);
    }
    ids.resize(std::min(ids.size(), search.limit));
    return ids;
  }

  const Operation* operation(OperationId id) override {
    return operations.contains(id) ? &operations.at(id) : nullptr;
  }

  void apply(const Changes& changes) {
    Counters& last = context.last;
    for (const Fence& fence : changes.fences) {
      fences[fence.name] = fence;
      if (fence.task) {
        last.token = std::max(last.token, fence.token);
        last.task = std::max(last.task, fence.task->sequence);
      }
    }
    for (const Operation& changed : changes.operations) {
      let_tasks_follow(changed);
      operations[changed.id] = changed;
      last.operation = std::max(last.operation, changed.id);
    }
    for (const KeptResponse& kept : changes.responses) {
      responses[kept.operation] = kept.response;
    }
    for (const KeptReceipt& kept : changes.receipts) {
      receipts[std::string(kept.key.view())] = kept.receipt;
    }
    for (const TextChange& change : changes.texts) {
      (change.kind == TextChange::Kind::payload      ? payloads
       : change.kind == TextChange::Kind::checkpoint ? checkpoints
                                                     : results)[change.task] = change.text;
      if (change.kind == TextChange::Kind::no_texts) {
        payloads.erase(change.task);
        checkpoints.erase(change.task);
      }
    }
    for (const FenceName& name : changes.forgotten_fences) {
      fences.erase(name);
    }
    for (const OperationId id : changes.forgotten_operations) {
      operations.erase(id);
    }
    events.insert(events.end(), changes.events.begin(), changes.events.end());
  }

 private:
  void let_tasks_follow(const Operation& after) {
    const auto before = operations.find(after.id);
    if (before == operations.end() || !has_been_doubted(after)) {
      return;
    }
    for (const FenceName& name : followers_of(before->second, after)) {
      if (const auto fence = fences.find(name); fence != fences.end() && fence->second.task) {
        fence->second =
            follow(fence->second, before->second, after, context.now).value_or(fence->second);
      }
    }
  }

  std::map<FenceName, std::vector<Hold>> holds_;
  std::map<LabelSearch, std::vector<OperationId>> found_;
};

}  // namespace picket::test
