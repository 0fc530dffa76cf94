#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace picket::ledger::postgres {

struct Progress {
  std::string_view table;
  std::int64_t copied = 0;
  std::int64_t total = 0;
  bool is_checked = false;
};

/// Copies a stopped node's SQLite ledger into an empty PostgreSQL one, and checks each table's
/// digest. It is one transaction: if it throws, the database is as empty as before.
void migrate(const std::filesystem::path& from, const std::string& url,
             const std::function<void(const Progress&)>& show);

}  // namespace picket::ledger::postgres
