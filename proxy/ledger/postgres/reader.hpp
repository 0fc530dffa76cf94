#pragma once

#include "proxy/ledger/sqlite/statements.hpp"

namespace picket::ledger::postgres {

/// Reads through whatever connection `connection` gives. A `load` is one round trip.
class PostgresReader final : public sqlite::StandardReader {
 public:
  PostgresReader(std::function<Sql&()> connection, DamageLog& log)
      : StandardReader(log), connection_(std::move(connection)) {}

  Loaded load(const Wanted& wanted, Time now) override;
  Stretch<OperationId> scan_operations(NameColumn by, const NameRange& range, Cursor cursor,
                                       std::size_t limit) override;
  Sql& sql(Sees /*sees*/) override { return connection_(); }

 private:
  std::function<Sql&()> connection_;
};

}  // namespace picket::ledger::postgres
