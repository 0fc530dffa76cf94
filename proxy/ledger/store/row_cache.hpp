#pragma once

#include <map>
#include <unordered_map>

#include "policy/state/labels.hpp"
#include "proxy/ledger/store/lines.hpp"

namespace picket::ledger {

/// What a task's card shows besides its row and its holds.
struct TaskNotes {
  TaskTexts texts;
  std::vector<OperationId> doubts;
};

/// The rows that a node has read or changed lately. One that does not exist has an empty entry. An
/// entry stays where it is until the transaction ends.
struct RowCache {
  struct FenceEntry {
    std::optional<Fence> row;
    std::vector<Hold> holds;
    std::optional<TaskNotes> notes;  // if they have been read, and have not changed since
    bool is_dirty = false;
  };

  struct OperationEntry {
    std::optional<Operation> row;
    std::shared_ptr<const Response> response;
    std::size_t far_bytes = 0;  // of a response that is too long to read here
    bool is_stored = false;
    bool is_dirty = false;
  };

  /// Makes an entry for each row that was wanted.
  void fill(const Wanted& wanted, Loaded loaded, DamageLog& log);
  void keep(const FenceName& task, TaskNotes notes);
  void keep(OperationId id, std::shared_ptr<const Response> response);
  /// Drops the searches that a label, which comes or goes, would change.
  void forget_searches(const Label& label);
  void weigh(const Operation& operation);
  void clear();

  /// Drops what lasts for one transaction. So a damaged row that has been mended is read afresh.
  void end_transaction();

  std::unordered_map<FenceName, FenceEntry> fences;
  std::unordered_map<OperationId, OperationEntry> operations;
  std::unordered_map<Digest, OperationId> keys;  // the latest operation with each
  std::unordered_map<Digest, std::vector<Stored<Receipt>>> receipts;  // one at most
  std::map<LabelSearch, std::vector<OperationId>> labelled;
  Lines lines;
  Damage damage;           // whose entries are empty, though the rows exist
  std::size_t weight = 0;  // about how many bytes these have taken in
};

}  // namespace picket::ledger
