#pragma once

#include "proxy/ledger/sqlite/database.hpp"

namespace picket::ledger::sqlite {

/// Brings a ledger of format 1 to the present one, in one transaction. False if it is there
/// already.
bool upgrade(Database& database);

/// The step of it that lists each operation with an open attempt, and its events, under all of its
/// fences. Its statements suit PostgreSQL too.
void list_under_each_fence(Sql& sql);

}  // namespace picket::ledger::sqlite
