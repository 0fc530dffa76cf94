#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "proxy/ledger/store/sql.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace picket::ledger::sqlite {

/// One SQLite connection. Closing it rolls back, and leaves the log where it is.
class Database final : public Sql {
 public:
  /// `vfs` names a registered SQLite VFS; empty for `blanking_vfs`, which locks other processes out
  /// of the file, and shares no memory with them.
  explicit Database(const std::filesystem::path& path, const std::string& vfs = {});
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database() override = default;

  /// A statement takes as many values as it has parameters. It must not be run again from inside
  /// its own `each_row`.
  void run(std::string_view statement, std::span<const Value> values,
           const EachRow& each_row) override;

  /// Runs several statements that are not worth keeping prepared.
  void script(const std::string& statements);

  bool is_in_transaction() const;
  bool has_written() const;

  /// Since the last checkpoint. No commit makes one by itself.
  int log_pages() const { return log_pages_; }
  /// Copies the log into the file. If that fails, the log keeps it all for the next try.
  void checkpoint();

  /// Makes closing move the log into the file, and remove it.
  void checkpoint_on_close();

  sqlite3* handle() const { return connection_.get(); }

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  /// Many statements start alike, but few have one length.
  struct ByLength {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): std::map looks for it
    bool operator()(std::string_view a, std::string_view b) const {
      return a.size() != b.size() ? a.size() < b.size() : a < b;
    }
  };

  /// Throws StoreError unless `code` is one of SQLite's three for success.
  int check(int code) const;
  [[noreturn]] void fail(int code) const;
  sqlite3_stmt* prepare(std::string_view statement);

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<std::string, Statement, ByLength> statements_;
  int log_pages_ = 0;
};

}  // namespace picket::ledger::sqlite
