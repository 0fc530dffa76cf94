#include "proxy/ledger/sqlite/reserve.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>

namespace picket::ledger::sqlite {

Reserve::Reserve(const std::filesystem::path& ledger)
    : folder_(std::filesystem::weakly_canonical(std::filesystem::absolute(ledger)).parent_path()) {}

Room Reserve::check() {
  struct statvfs disk{};
  if (::statvfs(folder_.c_str(), &disk) != 0 || disk.f_blocks == 0) {
    return {};
  }
  const std::uint64_t size = std::min<std::uint64_t>(64 * mib, disk.f_blocks * disk.f_frsize / 8);
  std::uint64_t free = disk.f_bavail * disk.f_frsize;
  if (is_held_ && free < size / 2) {
    file_ = net::File();
    is_held_ = false;
    free += size;
  } else if (!is_held_ && free >= 2 * size && take(size)) {
    is_held_ = true;
    free -= size;
  }
  return {.bytes = free - std::min(free, size / 4), .is_reserve = !is_held_};
}

/// False only if the room is lacking. Any other failure leaves the ledger to work without.
bool Reserve::take(std::uint64_t bytes) {
  std::string name = folder_ / "picket-reserve-XXXXXX";
  net::File file(::mkostemp(name.data(), O_CLOEXEC));
  const int error = file && ::unlink(name.c_str()) == 0
                        ? ::posix_fallocate(file.get(), 0, static_cast<off_t>(bytes))
                        : errno;
  if (error == 0) {
    file_ = std::move(file);
  }
  return error != ENOSPC && error != EDQUOT;
}

}  // namespace picket::ledger::sqlite
