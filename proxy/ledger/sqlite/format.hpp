#pragma once

#include <cstdint>
#include <filesystem>

#include "proxy/ledger/sqlite/database.hpp"
#include "proxy/ledger/store/store.hpp"
#include "proxy/net/file.hpp"

namespace picket::ledger::sqlite {

inline constexpr std::int64_t format_version = 1;

/// Opens or creates the file, and keeps other pickets out for as long as the result lives.
/// Throws StoreError, and touches nothing, if the file is in use, foreign or from a newer picket.
net::File claim_file(const std::filesystem::path& path);

/// Sets a new connection up for durable writes, and gives an empty file its tables.
void prepare_ledger(Database& database);

Header load_header(Sql& sql);

}  // namespace picket::ledger::sqlite
