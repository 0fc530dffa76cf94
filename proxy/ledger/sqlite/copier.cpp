#include "proxy/ledger/sqlite/copier.hpp"

#include <fcntl.h>
#include <sqlite3.h>

namespace picket::ledger::sqlite {

Copier::Copier(Database& source, const std::filesystem::path& folder,
               const std::shared_ptr<SealedCopy>& copy)
    : copy_(copy), backup_(nullptr, sqlite3_backup_finish) {
  std::string name = folder / "picket-backup-XXXXXX";
  copy->file = net::File(::mkostemp(name.data(), O_CLOEXEC));
  if (!copy->file) {
    throw StoreError("cannot create a file in spool_dir: " + net::last_error());
  }
  // SQLite needs the name only to open the file, and without one not even a crash leaves it behind.
  const std::unique_ptr<const char, int (*)(const char*)> unlinker(name.c_str(), ::unlink);
  destination_ = std::make_unique<Database>(name);
  destination_->script("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
  backup_.reset(sqlite3_backup_init(destination_->handle(), "main", source.handle(), "main"));
  if (!backup_) {
    throw StoreError(sqlite3_errmsg(destination_->handle()));
  }
}

Copier::~Copier() {
  if (const auto copy = copy_.lock(); copy && !copy->is_whole && !copy->failure) {
    copy->failure = Error{"the ledger was closed"};
  }
}

bool Copier::advance() {
  constexpr int slice_pages = 512;
  const auto copy = copy_.lock();
  if (!copy || !std::exchange(copy->wants_more, false)) {
    return copy != nullptr;
  }
  const int code = sqlite3_backup_step(backup_.get(), slice_pages);
  copy->is_whole = code == SQLITE_DONE;
  if (code != SQLITE_OK && code != SQLITE_DONE) {
    copy->failure = Error{sqlite3_errstr(code)};
  }
  return code == SQLITE_OK;
}

}  // namespace picket::ledger::sqlite
