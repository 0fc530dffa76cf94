#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "proxy/ledger/store/store.hpp"

namespace picket::ledger::postgres {

struct Progress {
  std::string_view table;
  std::int64_t copied = 0;
  std::int64_t total = 0;
  bool is_checked = false;
};

/// Copies a stopped node's SQLite ledger into an empty PostgreSQL one, and checks each table's
/// digest. The file is marked as moved just before the one commit. If it throws or dies, at most
/// one of the two can be served, and another call finishes the move or says that it is done.
void migrate(const std::filesystem::path& from, const std::string& url,
             const std::function<void(const Progress&)>& show, const Log& log);

}  // namespace picket::ledger::postgres
