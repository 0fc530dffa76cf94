#pragma once

#include <unordered_map>

#include "proxy/ledger/store/reader.hpp"

namespace picket::ledger {

/// The rows that a node has read or changed lately. One that does not exist has an empty entry. An
/// entry stays where it is until the transaction ends.
struct RowCache {
  struct FenceEntry {
    std::optional<Fence> row;
    std::vector<Hold> holds;
    bool is_dirty = false;
  };

  struct OperationEntry {
    std::optional<Operation> row;
    std::shared_ptr<const Response> response;
    bool is_stored = false;
    bool is_dirty = false;
  };

  /// Fills the entries of the wanted rows, which must have been made.
  void load(Reader& reader, const Wanted& wanted, Time now);
  void keep(OperationId id, std::shared_ptr<const Response> response);
  void weigh(const Operation& operation);
  void clear();

  /// At the end of a transaction, so that a row that has been mended is read afresh.
  void forget_damage();

  std::unordered_map<FenceName, FenceEntry> fences;
  std::unordered_map<OperationId, OperationEntry> operations;
  std::unordered_map<Digest, OperationId> keys;  // the latest operation with each
  Damage damage;                                 // whose entries are empty, though the rows exist
  std::size_t weight = 0;                        // about how many bytes these have taken in
  std::size_t response_bytes = 0;                // that this transaction has read or written
};

}  // namespace picket::ledger
