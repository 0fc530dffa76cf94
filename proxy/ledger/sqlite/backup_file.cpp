#include "proxy/ledger/sqlite/backup_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "policy/base/units.hpp"

namespace picket::ledger::sqlite {
namespace {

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

std::uint64_t check_seal(const net::File& file) {
  constexpr std::uint64_t smallest_page = 512;
  const auto size =
      static_cast<std::uint64_t>(std::max<off_t>(::lseek(file.get(), 0, SEEK_END), 0));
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

}  // namespace picket::ledger::sqlite
