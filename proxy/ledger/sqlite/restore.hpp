#pragma once

#include <filesystem>
#include <optional>

#include "policy/base/time.hpp"

namespace picket::ledger::sqlite {

struct Restored {
  Time last_commit;  // of the backup
  std::size_t ended_leases = 0;
  std::int64_t open_operations = 0;  // in flight or unknown
  std::optional<std::filesystem::path> replaced;
};

/// Puts a checked copy of the backup in the ledger's place, and keeps what was there under another
/// name. Throws, and then has changed nothing, if the ledger is in use or the backup is damaged.
Restored restore(const std::filesystem::path& backup, const std::filesystem::path& place);

}  // namespace picket::ledger::sqlite
