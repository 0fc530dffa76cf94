#pragma once

#include "proxy/ledger/sqlite/statements.hpp"

namespace picket::ledger::sqlite {

/// Reads the tables of one connection, and knows nothing of the journal or of recent keys.
class TableReader : public StandardReader {
 public:
  TableReader(Sql& sql, DamageLog& log) : StandardReader(log), sql_(sql) {}

  Loaded load(const Wanted& wanted, Time now) override;
  Stretch<OperationId> scan_operations(NameColumn by, const NameRange& range, Cursor cursor,
                                       std::size_t limit) override;
  Sql& sql(Sees /*sees*/) override { return sql_; }

 protected:
  /// The operations that may have this hash of a key, latest first. Some may no longer exist.
  virtual std::vector<std::int64_t> find_key(std::int64_t hash);
  /// Calls `take` and returns true if it exists.
  virtual bool find_operation(std::int64_t id, const Sql::EachRow& take);
  virtual void find_response(std::int64_t id, std::size_t most_bytes, const Sql::EachRow& take);
  virtual std::vector<Hold> find_holds(const FenceName& fence, Time now);

 private:
  Sql& sql_;
};

}  // namespace picket::ledger::sqlite
