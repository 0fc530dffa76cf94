#pragma once

#include <filesystem>
#include <memory>

#include "proxy/ledger/sqlite/backup_file.hpp"
#include "proxy/ledger/sqlite/database.hpp"

struct sqlite3_backup;

namespace picket::ledger::sqlite {

/// Makes one Copy with SQLite's online backup. It reads through the ledger's own connection, so
/// SQLite carries each later commit into the pages that are already copied.
class Copier {
 public:
  /// Throws StoreError. `source` must outlive the object.
  Copier(Database& source, const std::filesystem::path& folder,
         const std::shared_ptr<SealedCopy>& copy);
  Copier(const Copier&) = delete;
  Copier& operator=(const Copier&) = delete;
  ~Copier();

  /// Copies a slice, if one is wanted, between two transactions. False once there is no more to do.
  bool advance();

 private:
  std::weak_ptr<Copy> copy_;
  std::unique_ptr<Database> destination_;
  std::unique_ptr<sqlite3_backup, int (*)(sqlite3_backup*)> backup_;
};

}  // namespace picket::ledger::sqlite
