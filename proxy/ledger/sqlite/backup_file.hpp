// A backup is a SQLite ledger followed by a seal: a line with the SHA-256 of all that is before it.
// SQLite has no checksums of its own, and ignores what follows its last page.

#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "proxy/ledger/sqlite/database.hpp"
#include "proxy/ledger/store/store.hpp"
#include "proxy/net/file.hpp"

struct sqlite3_backup;

namespace picket::ledger::sqlite {

inline constexpr std::string_view seal_start = "picket-backup sha256:";
inline constexpr std::size_t seal_bytes = seal_start.size() + 64 + 1;

/// A copy of the ledger, and then its seal.
class SealedCopy final : public Copy {
 public:
  std::uint64_t size() const override;
  std::optional<Piece> read() override;

  net::File file;  // has no name

 private:
  Hasher hasher_;
  std::string piece_;
};

/// Whether the file ends in a seal, fitting or not. Throws StoreError.
bool has_seal(const net::File& file);

/// The size of the ledger in the file, without the seal if there is one: a stopped node's file has
/// none. Throws StoreError if the seal does not fit.
std::uint64_t check_seal(const net::File& file);

/// Makes a new or renamed entry of the path's folder durable. Throws StoreError.
void sync_folder_of(const std::filesystem::path& path);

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
