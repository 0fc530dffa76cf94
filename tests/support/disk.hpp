#pragma once

#include <sqlite3.h>

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace picket::test {

/// A disk in memory, as a SQLite VFS, that keeps only what was synced and fails on demand.
/// It has no shared memory, so a write-ahead log needs exclusive locking.
class Disk {
 public:
  enum class Fault : std::uint8_t {
    none,
    power_cut,  // this step and all later ones fail
    io_error,   // this step fails; what a failed sync covered stays readable, but is never stored
    full,       // from this step on, the files together cannot grow
  };

  /// What becomes of changes that were not synced.
  enum class Unsynced : std::uint8_t {
    kept,       // only the process has died
    dropped,    // none is stored
    scrambled,  // each sector of each write is stored or not, so writes are torn and out of order
  };

  Disk();
  Disk(const Disk&) = delete;
  Disk& operator=(const Disk&) = delete;
  ~Disk();

  /// For `sqlite::Options::vfs`.
  const std::string& name() const { return name_; }

  /// How many writes, truncations, syncs and deletions it was asked for.
  std::int64_t steps() const { return steps_; }
  /// Lets `steps` more of them work, and then has the fault.
  void plan(Fault fault, std::int64_t steps);
  /// Forgets the plan, and makes room.
  void repair();

  void switch_off() { is_off_ = true; }
  bool is_off() const { return is_off_; }
  /// No file may be open.
  void switch_on(Unsynced unsynced, std::uint64_t seed = 0);

  /// As a process would read it; empty if there is no such file.
  std::string content(const std::string& path) const;
  /// Makes a durable file.
  void put(const std::string& path, const std::string& bytes);

  bool ignores_sync = false;

 private:
  struct Calls;

  /// With no bytes, a truncation.
  struct Change {
    std::size_t offset = 0;
    std::string bytes;

    void apply_to(std::string& content) const;
  };

  /// What the connections to one database share in memory, as under the VFS "unix-excl".
  struct Shared {
    std::vector<std::vector<char>> regions;
    std::array<int, SQLITE_SHM_NLOCK> holders{};  // of each lock; -1 for an exclusive one
  };

  struct File {
    std::string cached;
    std::string stored;
    std::vector<Change> unsynced;
    std::weak_ptr<Shared> shared;
  };

  /// Counts a step, and returns whether it works.
  bool step();
  std::size_t used() const;
  int change(File& file, Change change);
  int sync(File& file, bool with_folder);
  int remove(const std::string& path, bool with_folder);

  std::string name_;
  std::unique_ptr<sqlite3_vfs> vfs_;
  std::map<std::string, std::shared_ptr<File>> files_;
  std::map<std::string, std::shared_ptr<File>> stored_files_;  // as of the folder's last sync
  std::int64_t steps_ = 0;
  Fault fault_ = Fault::none;
  std::int64_t fault_at_ = 0;
  std::size_t capacity_ = SIZE_MAX;
  bool is_off_ = false;
};

}  // namespace picket::test
