#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <span>
#include <string>
#include <vector>

#include "proxy/ledger/sqlite/database.hpp"

namespace picket::ledger::sqlite {

/// Puts new rows in several to a statement: a third of a small insert goes on its cursors.
class Inserter {
 public:
  Inserter(Database& database, std::string_view table, std::size_t columns)
      : database_(database),
        columns_(columns),
        one_(insert(table, 1)),
        many_(insert(table, most)) {}

  /// What the values refer to must last until `flush`.
  void add(std::span<const Value> row) {
    values_.insert(values_.end(), row.begin(), row.first(columns_).end());
    if (values_.size() == most * columns_) {
      database_.run(many_, values_, nullptr);
      values_.clear();
    }
  }

  void flush() {
    for (std::span rest(values_); !rest.empty(); rest = rest.subspan(columns_)) {
      database_.run(one_, rest, nullptr);
    }
    values_.clear();
  }

 private:
  static constexpr std::size_t most = 16;

  std::string insert(std::string_view table, std::size_t rows) const {
    const std::string row = fmt::format("({})", fmt::join(std::string(columns_, '?'), ","));
    return fmt::format("INSERT OR FAIL INTO {} VALUES {}", table,
                       fmt::join(std::vector(rows, row), ","));
  }

  Database& database_;
  std::size_t columns_;
  std::string one_;
  std::string many_;
  std::vector<Value> values_;
};

}  // namespace picket::ledger::sqlite
