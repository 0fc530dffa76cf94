#pragma once

#include "proxy/ledger/engine/transaction.hpp"

// A backup is copied a slice at a time between batches, so writes go on while it is made.
namespace picket::ledger {

inline constexpr Chore<std::shared_ptr<Copy>, std::filesystem::path> start_copy{
    [](Transaction& transaction, const auto& folder) -> Decision<std::shared_ptr<Copy>> {
      Backups* const backups = transaction.store().backups();
      if (backups == nullptr) {
        return Refusal(Code::conflict,
                       "only a SQLite ledger is backed up by picket; use the database's own tools");
      }
      const auto copy = backups->start_copy(folder);
      if (!copy) {
        return Refusal(Code::conflict, copy.error().message);
      }
      return *copy;
    }};

/// Decides whether it is whole. If not, asking has made the next slice follow.
inline constexpr Chore<bool, std::shared_ptr<Copy>> continue_copy{
    [](Transaction& /*transaction*/, const std::shared_ptr<Copy>& copy) -> Decision<bool> {
      if (copy->failure) {
        return Refusal(Code::overloaded, "the backup has failed: " + copy->failure->message);
      }
      copy->wants_more = true;
      return copy->is_whole;
    }};

}  // namespace picket::ledger
