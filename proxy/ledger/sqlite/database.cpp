#include "proxy/ledger/sqlite/database.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "proxy/ledger/sqlite/blanking.hpp"

namespace picket::ledger::sqlite {
namespace {

constexpr std::size_t most_columns = 8;

Value value_at(sqlite3_stmt* statement, int column) {
  const int type = sqlite3_column_type(statement, column);
  if (type == SQLITE_NULL || type == SQLITE_INTEGER) {
    return type == SQLITE_NULL ? Value() : std::int64_t{sqlite3_column_int64(statement, column)};
  }
  const auto* const data = static_cast<const char*>(sqlite3_column_blob(statement, column));
  return Blob{{data, static_cast<std::size_t>(sqlite3_column_bytes(statement, column))}};
}

int bind(sqlite3_stmt* statement, int index, const Value& value) {
  // SQLite takes a null pointer for NULL, and an empty view may have one.
  const auto data = [](std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); };
  if (const auto* const number = std::get_if<std::int64_t>(&value)) {
    return sqlite3_bind_int64(statement, index, *number);
  }
  if (const auto* const text = std::get_if<std::string_view>(&value)) {
    return sqlite3_bind_text64(statement, index, data(*text), text->size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  }
  if (const auto* const blob = std::get_if<Blob>(&value)) {
    return sqlite3_bind_blob64(statement, index, data(blob->bytes), blob->bytes.size(),
                               SQLITE_STATIC);
  }
  return sqlite3_bind_null(statement, index);
}

}  // namespace

Database::Database(const std::filesystem::path& path, const std::string& vfs)
    : connection_(nullptr, sqlite3_close_v2) {
  // Counting allocations takes a global lock for each of them.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  sqlite3* opened = nullptr;
  // An absolute path cannot be taken for ":memory:" or a URI.
  const int code = sqlite3_open_v2(std::filesystem::absolute(path).c_str(), &opened,
                                   SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                                   vfs.empty() ? blanking_vfs() : vfs.c_str());
  connection_.reset(opened);
  check(code);
  check(sqlite3_db_config(handle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr));
  const auto count_pages = [](void* count, sqlite3*, const char*, int pages) {
    *static_cast<int*>(count) = pages;
    return SQLITE_OK;
  };
  sqlite3_wal_hook(handle(), count_pages, &log_pages_);
}

void Database::checkpoint() {
  log_pages_ = 0;
  sqlite3_wal_checkpoint(handle(), nullptr);
}

int Database::check(int code) const {
  if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE) {
    fail(code);
  }
  return code;
}

void Database::fail(int code) const {
  const int system_error =
      code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(handle()) : 0;
  throw StoreError(system_error == 0 ? sqlite3_errmsg(handle())
                                     : fmt::format("{} ({})", sqlite3_errmsg(handle()),
                                                   std::generic_category().message(system_error)));
}

sqlite3_stmt* Database::prepare(std::string_view statement) {
  if (const auto found = statements_.find(statement); found != statements_.end()) {
    return found->second.get();
  }
  std::string numbered(statement);
  std::ranges::replace(numbered, '$', '?');
  sqlite3_stmt* prepared = nullptr;
  check(sqlite3_prepare_v3(handle(), numbered.c_str(), -1, SQLITE_PREPARE_PERSISTENT, &prepared,
                           nullptr));
  statements_.emplace(statement, Statement(prepared, sqlite3_finalize));
  return prepared;
}

void Database::run(std::string_view statement, std::span<const Value> values,
                   const EachRow& each_row) {
  const Statement resetter(prepare(statement), sqlite3_reset);
  sqlite3_stmt* const prepared = resetter.get();
  const auto parameters = static_cast<std::size_t>(sqlite3_bind_parameter_count(prepared));
  for (int index = 0; const Value& value : values.first(parameters)) {
    check(bind(prepared, ++index, value));
  }
  while (check(sqlite3_step(prepared)) == SQLITE_ROW) {
    std::array<Value, most_columns> row;
    const auto count = static_cast<std::size_t>(sqlite3_column_count(prepared));
    for (std::size_t column = 0; column < count; ++column) {
      row.at(column) = value_at(prepared, static_cast<int>(column));
    }
    if (each_row) {
      each_row({std::span(row).first(count)});
    }
  }
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the database
void Database::script(const std::string& statements) {
  check(sqlite3_exec(handle(), statements.c_str(), nullptr, nullptr, nullptr));
}

bool Database::is_in_transaction() const { return sqlite3_get_autocommit(handle()) == 0; }

bool Database::has_written() const {
  return sqlite3_txn_state(handle(), "main") == SQLITE_TXN_WRITE;
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the connection
void Database::checkpoint_on_close() {
  sqlite3_db_config(handle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
}

}  // namespace picket::ledger::sqlite
