#include "proxy/ledger/sqlite/blanking.hpp"

#include <sqlite3.h>

#include <mutex>
#include <string>
#include <string_view>

#include "policy/base/invariant.hpp"

namespace picket::ledger::sqlite {
namespace {

/// The system's own, and copies of them with one function replaced.
struct Blanking {
  sqlite3_vfs* system = sqlite3_vfs_find("unix-excl");
  sqlite3_vfs vfs{};
  std::once_flag has_methods;
  const sqlite3_io_methods* system_methods = nullptr;
  sqlite3_io_methods methods{};
};

Blanking& blanking() {
  static Blanking one;
  return one;
}

constexpr char table_leaf = 0x0d;

/// Empty unless it is a page with a table's rows, by "B-tree Pages" in SQLite's file format.
std::string_view gap_of(std::string_view page) {
  if (page.size() < 512 || page[0] != table_leaf) {
    return {};
  }
  const auto number_at = [&](std::size_t offset) {
    return std::size_t{static_cast<unsigned char>(page[offset])} << 8U |
           static_cast<unsigned char>(page[offset + 1]);
  };
  const std::size_t start = 8 + 2 * number_at(3);
  const std::size_t end = number_at(5);
  return start < end && end <= page.size() ? page.substr(start, end - start) : std::string_view();
}

/// Other pages start with a page's number, which has a leaf's first byte in a file of 890 GB.
bool may_mistake_pages(sqlite3_file* file, int page_size) {
  sqlite3_int64 size = 0;
  return file->pMethods->xFileSize(file, &size) != SQLITE_OK ||
         size / page_size >= sqlite3_int64{table_leaf / 2} << 24U;
}

int write_blanked(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
  const auto write = blanking().system_methods->xWrite;
  const std::string_view page(static_cast<const char*>(bytes), static_cast<std::size_t>(size));
  const std::string_view gap = gap_of(page);
  if (gap.find_first_not_of('\0') == std::string_view::npos || offset % size != 0 ||
      may_mistake_pages(file, size)) {
    return write(file, bytes, size, offset);
  }
  std::string blanked(page);
  blanked.replace(static_cast<std::size_t>(gap.data() - page.data()), gap.size(), gap.size(), '\0');
  return write(file, blanked.data(), size, offset);
}

int open_blanking(sqlite3_vfs* /*own*/, const char* name, sqlite3_file* file, int flags,
                  int* out_flags) {
  Blanking& one = blanking();
  const int code = one.system->xOpen(one.system, name, file, flags, out_flags);
  if (code == SQLITE_OK && (flags & SQLITE_OPEN_MAIN_DB) != 0) {
    std::call_once(one.has_methods, [&] {
      one.system_methods = file->pMethods;
      one.methods = *file->pMethods;
      one.methods.xWrite = write_blanked;
    });
    invariant(file->pMethods == one.system_methods, "all database files are opened alike");
    file->pMethods = &one.methods;
  }
  return code;
}

const char* register_blanking() {
  Blanking& one = blanking();
  invariant(one.system != nullptr, "SQLite has the VFS unix-excl");
  one.vfs = *one.system;
  one.vfs.zName = "picket-blanking";
  one.vfs.xOpen = open_blanking;
  sqlite3_vfs_register(&one.vfs, 0);
  return one.vfs.zName;
}

}  // namespace

const char* blanking_vfs() {
  static const char* const name = register_blanking();
  return name;
}

}  // namespace picket::ledger::sqlite
