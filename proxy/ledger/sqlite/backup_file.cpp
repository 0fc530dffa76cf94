#include "proxy/ledger/sqlite/backup_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include <algorithm>

#include "policy/base/units.hpp"

namespace picket::ledger::sqlite {
namespace {

constexpr std::uint64_t smallest_page = 512;

std::uint64_t length_of(const net::File& file) {
  return static_cast<std::uint64_t>(std::max<off_t>(::lseek(file.get(), 0, SEEK_END), 0));
}

std::string read_at(const net::File& file, std::uint64_t offset, std::uint64_t size) {
  std::string bytes(size, '\0');
  if (::pread(file.get(), bytes.data(), size, static_cast<off_t>(offset)) != std::ssize(bytes)) {
    throw StoreError("it cannot be read: " + net::last_error());
  }
  return bytes;
}

std::string seal_of(const Digest& digest) {
  return fmt::format("{}{}\n", seal_start, digest.hex());
}

}  // namespace

std::uint64_t SealedCopy::size() const {
  struct stat status{};
  ::fstat(file.get(), &status);
  return static_cast<std::uint64_t>(status.st_size) + seal_bytes;
}

std::optional<Copy::Piece> SealedCopy::read() {
  piece_.resize(128 * kib);
  const ssize_t got = ::read(file.get(), piece_.data(), piece_.size());
  if (got <= 0) {
    piece_ = seal_of(hasher_.finish());
    return got == 0 ? std::optional(Piece{piece_, true}) : std::nullopt;
  }
  piece_.resize(static_cast<std::size_t>(got));
  hasher_.append(piece_);
  return Piece{piece_};
}

bool has_seal(const net::File& file) {
  const std::uint64_t size = length_of(file);
  const std::uint64_t tail = size % smallest_page;
  return read_at(file, size - tail, tail).starts_with(seal_start);
}

std::uint64_t check_seal(const net::File& file) {
  const std::uint64_t size = length_of(file);
  const std::uint64_t pages = size - size % smallest_page;
  if (pages == size && size > 0) {
    return size;
  }
  Hasher hasher;
  for (std::uint64_t offset = 0; offset < pages; offset += mib) {
    hasher.append(read_at(file, offset, std::min(mib, pages - offset)));
  }
  if (read_at(file, pages, size - pages) != seal_of(hasher.finish())) {
    throw StoreError("it is damaged, cut short, or no picket backup: its checksum does not fit");
  }
  return pages;
}

void sync_folder_of(const std::filesystem::path& path) {
  const net::File folder(
      ::open(std::filesystem::absolute(path).parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  if (!folder || ::fsync(folder.get()) != 0) {
    throw StoreError("cannot sync the folder: " + net::last_error());
  }
}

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
