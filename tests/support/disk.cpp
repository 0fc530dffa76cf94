#include "tests/support/disk.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <random>
#include <span>
#include <utility>

namespace picket::test {
namespace {

constexpr std::size_t sector_bytes = 512;

}  // namespace

/// What SQLite calls.
struct Disk::Calls {
  struct Handle : sqlite3_file {
    Disk* disk;
    std::shared_ptr<File> file;
    bool syncs_folder;  // as in SQLite's own VFS, a journal's or log's first sync does
    std::shared_ptr<Shared> shared;
    std::array<int, SQLITE_SHM_NLOCK> held{};  // its part of the holders
  };

  static Handle& handle(sqlite3_file* file) { return *static_cast<Handle*>(file); }
  static Disk& disk(sqlite3_vfs* vfs) { return *static_cast<Disk*>(vfs->pAppData); }

  static int read(sqlite3_file* file, void* into, int count, sqlite3_int64 offset) {
    const std::string& cached = handle(file).file->cached;
    const auto wanted = static_cast<std::size_t>(count);
    const std::size_t found =
        cached.copy(static_cast<char*>(into), wanted,
                    std::min(static_cast<std::size_t>(offset), cached.size()));
    std::memset(static_cast<char*>(into) + found, 0, wanted - found);
    return found == wanted ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
  }

  static int write(sqlite3_file* file, const void* from, int count, sqlite3_int64 offset) {
    return handle(file).disk->change(
        *handle(file).file, {static_cast<std::size_t>(offset),
                             {static_cast<const char*>(from), static_cast<std::size_t>(count)}});
  }

  static int truncate(sqlite3_file* file, sqlite3_int64 size) {
    return handle(file).disk->change(*handle(file).file, {static_cast<std::size_t>(size), {}});
  }

  static int sync(sqlite3_file* file, int /*flags*/) {
    Handle& own = handle(file);
    const int code = own.disk->sync(*own.file, own.syncs_folder);
    own.syncs_folder = own.syncs_folder && code != SQLITE_OK;
    return code;
  }

  static int size(sqlite3_file* file, sqlite3_int64* bytes) {
    *bytes = static_cast<sqlite3_int64>(handle(file).file->cached.size());
    return SQLITE_OK;
  }

  static int close(sqlite3_file* file) {
    handle(file).file.reset();
    handle(file).shared.reset();
    return SQLITE_OK;
  }

  static int lock(sqlite3_file* /*file*/, int /*level*/) { return SQLITE_OK; }

  static int is_reserved(sqlite3_file* /*file*/, int* answer) {
    *answer = 0;
    return SQLITE_OK;
  }

  static int map(sqlite3_file* file, int index, int size, int /*extends*/, void volatile** region) {
    Handle& own = handle(file);
    if (!(own.shared = own.file->shared.lock())) {
      own.file->shared = own.shared = std::make_shared<Shared>();
    }
    auto& regions = own.shared->regions;
    regions.resize(std::max(regions.size(), static_cast<std::size_t>(index) + 1),
                   std::vector<char>(static_cast<std::size_t>(size)));
    *region = regions[static_cast<std::size_t>(index)].data();
    return SQLITE_OK;
  }

  static int lock_shared(sqlite3_file* file, int first, int count, int flags) {
    Handle& own = handle(file);
    const auto some = [&](auto& locks) {
      return std::span(locks).subspan(static_cast<std::size_t>(first),
                                      static_cast<std::size_t>(count));
    };
    const int wanted = (flags & SQLITE_SHM_UNLOCK) != 0   ? 0
                       : (flags & SQLITE_SHM_SHARED) != 0 ? 1
                                                          : -1;
    const auto holders = some(own.shared->holders);
    const auto held = some(own.held);
    for (std::size_t index = 0; index < held.size(); ++index) {
      if (const int others = holders[index] - held[index];
          wanted != 0 && (others < 0 || (others > 0 && wanted < 0))) {
        return SQLITE_BUSY;
      }
    }
    for (std::size_t index = 0; index < held.size(); ++index) {
      holders[index] += wanted - std::exchange(held[index], wanted);
    }
    return SQLITE_OK;
  }

  static int unmap(sqlite3_file* file, int /*deletes*/) {
    handle(file).shared.reset();
    return SQLITE_OK;
  }

  static int open(sqlite3_vfs* vfs, const char* path, sqlite3_file* file, int flags, int* granted) {
    static constexpr sqlite3_io_methods methods{
        .iVersion = 2,
        .xClose = close,
        .xRead = read,
        .xWrite = write,
        .xTruncate = truncate,
        .xSync = sync,
        .xFileSize = size,
        .xLock = lock,
        .xUnlock = lock,
        .xCheckReservedLock = is_reserved,
        .xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; },
        .xSectorSize = [](sqlite3_file*) { return int{sector_bytes}; },
        .xDeviceCharacteristics = [](sqlite3_file*) { return SQLITE_IOCAP_POWERSAFE_OVERWRITE; },
        .xShmMap = map,
        .xShmLock = lock_shared,
        .xShmBarrier = [](sqlite3_file*) {},
        .xShmUnmap = unmap};
    auto opened = std::make_shared<File>();
    if (path != nullptr) {
      opened = disk(vfs).files_.try_emplace(path, opened).first->second;
    }
    new (file) Handle{{&methods}, &disk(vfs), opened, (flags & SQLITE_OPEN_MAIN_DB) == 0};
    if (granted != nullptr) {
      *granted = flags;
    }
    return SQLITE_OK;
  }

  static int remove(sqlite3_vfs* vfs, const char* path, int with_folder) {
    return disk(vfs).remove(path, with_folder != 0);
  }

  static int exists(sqlite3_vfs* vfs, const char* path, int /*flags*/, int* answer) {
    const auto found = disk(vfs).files_.find(path);
    *answer = found != disk(vfs).files_.end() && !found->second->cached.empty() ? 1 : 0;
    return SQLITE_OK;
  }

  static int full_path(sqlite3_vfs* /*vfs*/, const char* path, int room, char* into) {
    sqlite3_snprintf(room, into, "%s", path);
    return SQLITE_OK;
  }
};

Disk::Disk() {
  // Database asks for the same, but that is too late once a VFS has been looked up.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  static std::atomic<int> disks = 0;
  name_ = "disk-" + std::to_string(++disks);
  vfs_ = std::make_unique<sqlite3_vfs>(*sqlite3_vfs_find(nullptr));
  vfs_->szOsFile = sizeof(Calls::Handle);
  vfs_->zName = name_.c_str();
  vfs_->pAppData = this;
  vfs_->xOpen = Calls::open;
  vfs_->xDelete = Calls::remove;
  vfs_->xAccess = Calls::exists;
  vfs_->xFullPathname = Calls::full_path;
  sqlite3_vfs_register(vfs_.get(), 0);
}

Disk::~Disk() { sqlite3_vfs_unregister(vfs_.get()); }

void Disk::plan(Fault fault, std::int64_t steps) {
  fault_ = fault;
  fault_at_ = steps_ + steps;
}

void Disk::repair() {
  fault_ = Fault::none;
  capacity_ = SIZE_MAX;
}

void Disk::switch_on(Unsynced unsynced, std::uint64_t seed) {
  is_off_ = false;
  if (unsynced == Unsynced::kept) {
    return;
  }
  std::mt19937_64 random(seed);
  const auto is_lucky = [&] { return unsynced == Unsynced::scrambled && random() % 3 != 0; };
  if (is_lucky()) {
    stored_files_ = files_;
  }
  files_ = stored_files_;
  for (const auto& [path, file] : files_) {
    for (const Change& change : std::exchange(file->unsynced, {})) {
      std::size_t done = 0;
      do {
        const std::size_t offset = change.offset + done;
        const Change piece{offset, change.bytes.substr(done, sector_bytes - offset % sector_bytes)};
        if (is_lucky()) {
          piece.apply_to(file->stored);
        }
        done += piece.bytes.size();
      } while (done < change.bytes.size());
    }
    file->cached = file->stored;
  }
}

std::string Disk::content(const std::string& path) const {
  const auto found = files_.find(path);
  return found == files_.end() ? "" : found->second->cached;
}

void Disk::put(const std::string& path, const std::string& bytes) {
  stored_files_[path] = files_[path] = std::make_shared<File>(File{bytes, bytes, {}});
}

void Disk::Change::apply_to(std::string& content) const {
  content.resize(bytes.empty() ? offset : std::max(content.size(), offset + bytes.size()));
  bytes.copy(content.data() + offset, bytes.size());
}

bool Disk::step() {
  const Fault fault = steps_++ == fault_at_ ? fault_ : Fault::none;
  is_off_ = is_off_ || fault == Fault::power_cut;
  if (fault == Fault::full) {
    capacity_ = used();
  }
  return !is_off_ && fault != Fault::io_error;
}

std::size_t Disk::used() const {
  std::size_t bytes = 0;
  for (const auto& [path, file] : files_) {
    bytes += file->cached.size();
  }
  return bytes;
}

int Disk::change(File& file, Change change) {
  if (!step()) {
    return SQLITE_IOERR_WRITE;
  }
  const std::size_t end = change.offset + change.bytes.size();
  if (end > file.cached.size() && used() + end - file.cached.size() > capacity_) {
    return SQLITE_FULL;
  }
  change.apply_to(file.cached);
  file.unsynced.push_back(std::move(change));
  return SQLITE_OK;
}

int Disk::sync(File& file, bool with_folder) {
  if (!step()) {
    if (!is_off_) {
      // Linux marks the pages as clean. A file's size is in the file system's own journal.
      std::erase_if(file.unsynced, [](const Change& change) { return !change.bytes.empty(); });
    }
    return SQLITE_IOERR_FSYNC;
  }
  if (ignores_sync) {
    return SQLITE_OK;
  }
  for (const Change& change : file.unsynced) {
    change.apply_to(file.stored);
  }
  file.unsynced.clear();
  if (with_folder) {
    stored_files_ = files_;
  }
  return SQLITE_OK;
}

int Disk::remove(const std::string& path, bool with_folder) {
  if (!step()) {
    return SQLITE_IOERR_DELETE;
  }
  files_.erase(path);
  if (with_folder && !ignores_sync) {
    stored_files_ = files_;
  }
  return SQLITE_OK;
}

}  // namespace picket::test
