#pragma once

#include <mutex>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "policy/state/ruling.hpp"

namespace picket::ledger {

/// Rows that exist, but whose records cannot be read. None of them may pass for absent.
struct Damage {
  std::set<FenceName> fences;
  std::set<OperationId> operations;
  std::set<OperationId> responses;               // also those that are lost
  std::unordered_map<Digest, OperationId> keys;  // and the operation that each leads to
};

/// What the operator is to be told of damaged records: each is named once. Safe on any thread.
class DamageLog {
 public:
  /// `row` says how to find it, and `about` what else its columns tell.
  void note(std::string_view table, std::string_view row, std::string_view about = {});

  /// The lines that are new since the last call.
  std::vector<std::string> take_lines();

 private:
  std::mutex mutex_;
  std::set<std::string> named_;
  std::vector<std::string> lines_;
};

/// The answer to a request that needs a damaged record. `what` is a noun.
Refusal refuse_for_damage(std::string_view what);

}  // namespace picket::ledger
