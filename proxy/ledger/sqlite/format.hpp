#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "proxy/ledger/sqlite/database.hpp"
#include "proxy/ledger/store/store.hpp"
#include "proxy/net/file.hpp"

namespace picket::ledger::sqlite {

inline constexpr std::int64_t format_version = 2;

/// Opens or creates the file, and keeps other pickets out for as long as the result lives.
/// Throws StoreError, and touches nothing, if the file is in use, foreign, from a newer picket, a
/// backup, or has been moved.
net::File claim_file(const std::filesystem::path& path, bool takes_moved);

/// Sets a new connection up for durable writes, and gives an empty file its tables.
void prepare_ledger(Database& database, bool takes_moved = false);

Header load_header(Sql& sql);

/// The mark that `migrate` leaves in a file, just before the database commits its copy.
struct Move {
  std::int64_t id = 0;      // which the database stores with that commit
  std::int64_t target = 0;  // the database's table id
};

std::optional<Move> load_move(Sql& sql);

/// As part of a transaction. With nothing, it takes the mark away.
void store_move(Sql& sql, const std::optional<Move>& move);

}  // namespace picket::ledger::sqlite
