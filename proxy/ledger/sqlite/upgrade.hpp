#pragma once

#include "proxy/ledger/sqlite/database.hpp"

namespace picket::ledger::sqlite {

/// Brings a ledger of format 1 to the present one, in one transaction. False if it is there
/// already.
bool upgrade(Database& database);

/// The step of it that follows the new tables and columns. Its statements suit PostgreSQL too.
void fill_new_tables(Sql& sql);

}  // namespace picket::ledger::sqlite
