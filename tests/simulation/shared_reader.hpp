#pragma once

#include "proxy/ledger/sqlite/statements.hpp"
#include "proxy/ledger/store/columns.hpp"

namespace picket::simulation {

/// Reads the shared tables as the PostgreSQL store does: a load is several statements, in one
/// round trip.
class SharedReader final : public ledger::sqlite::StandardReader {
 public:
  SharedReader(ledger::Sql& connection, ledger::DamageLog& log)
      : StandardReader(log), sql_(connection) {}

  ledger::Sql& sql(ledger::Sees /*sees*/) override { return sql_; }

  ledger::Loaded load(const ledger::Wanted& wanted, Time now) override {
    using ledger::Row;
    ledger::Loaded loaded;
    for (const FenceName& name : wanted.fences) {
      select("SELECT record, name, state FROM fences WHERE name = $1", {name.text},
             [&](const Row& row) { load_fence(row, loaded); });
      select("SELECT * FROM holds WHERE fence = $1 AND held_until > $2",
             {name.text, ledger::ticks(now)},
             [&](const Row& row) { loaded.holds.push_back(ledger::read_hold(row)); });
    }
    for (const Digest& key : wanted.keys) {
      select(
          "SELECT record, id, key, fence FROM operations WHERE key_hash = $1"
          " ORDER BY id DESC LIMIT 1",
          {key.brief()}, [&](const Row& row) { load_holder_of(key, row, loaded); });
    }
    for (const OperationId id : wanted.operations) {
      select("SELECT record, id, key, fence FROM operations WHERE id = $1", {number(id)},
             [&](const Row& row) { load_operation(row, loaded); });
    }
    for (const OperationId id : wanted.responses) {
      select("SELECT *, length(body) FROM responses WHERE operation = $1", {number(id)},
             [&](const Row& row) { load_response(row, loaded); });
    }
    finish();
    return loaded;
  }

  ledger::Stretch<OperationId> scan_operations(ledger::NameColumn /*column*/,
                                               const ledger::NameRange& /*range*/,
                                               ledger::Cursor /*cursor*/,
                                               std::size_t /*limit*/) override {
    throw ledger::StoreError("nobody in this world lists operations by key or fence");
  }

 private:
  void select(std::string_view statement, std::initializer_list<ledger::Value> values,
              const ledger::Sql::EachRow& each_row) {
    sql_.run(statement, values, each_row);
  }

  ledger::Sql& sql_;
};

}  // namespace picket::simulation
