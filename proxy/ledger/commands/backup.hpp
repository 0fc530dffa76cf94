#pragma once

#include <filesystem>
#include <memory>

#include "proxy/ledger/command.hpp"

// A backup is copied a slice at a time between batches, so writes go on while it is made.
namespace picket::ledger {

inline Decision<std::shared_ptr<Copy>> start_copy(Transaction& transaction,
                                                  const std::filesystem::path& folder) {
  auto copy = transaction.store().start_copy(folder);
  if (!copy) {
    return Refusal(Code::conflict, copy.error().message);
  }
  return *copy;
}

/// Decides whether it is whole. If not, asking has made the next slice follow.
inline Decision<bool> continue_copy(Transaction& /*transaction*/,
                                    const std::shared_ptr<Copy>& copy) {
  if (copy->failure) {
    return Refusal(Code::overloaded, "the backup has failed: " + copy->failure->message);
  }
  copy->wants_more = true;
  return copy->is_whole;
}

}  // namespace picket::ledger
