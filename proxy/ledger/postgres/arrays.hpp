#pragma once

#include <string>
#include <vector>

#include "proxy/ledger/store/sql.hpp"

namespace picket::ledger::postgres {

/// A value in PostgreSQL's binary form, as a bigint or a bytea.
void append_binary(std::string& out, const Value& value);

/// Rows, turned into an array for each column, so that one statement can take them all.
class Arrays {
 public:
  /// A letter for each column: i for bigint, b for bytea.
  explicit Arrays(std::string_view types) : types_(types), elements_(types.size()) {}

  /// Takes as many values from the front as there are columns.
  void add(std::span<const Value> row);
  void add(std::initializer_list<Value> row) { add(std::span(row)); }
  std::size_t bytes() const;

  /// Runs the statement, if there are rows, with {} in it standing for them. Then forgets them.
  void run(Sql& sql, std::string_view statement, const Sql::EachRow& each_row = nullptr,
           std::initializer_list<Value> further = {});

 private:
  std::string_view types_;
  std::vector<std::string> elements_;
  std::uint32_t rows_ = 0;
};

}  // namespace picket::ledger::postgres
