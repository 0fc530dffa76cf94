#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "proxy/ledger/sqlite/database.hpp"

namespace picket::ledger::sqlite {

/// Puts new rows in several to a statement: a third of a small insert goes on its cursors.
class Inserter {
 public:
  /// `statement` inserts one row, and ends in its parameters.
  Inserter(Database& database, std::string_view statement)
      : database_(database),
        columns_(static_cast<std::size_t>(std::ranges::count(statement, '$'))),
        one_(statement),
        many_(for_many(statement)) {}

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

  std::string for_many(std::string_view statement) const {
    const std::string row = fmt::format("({})", fmt::join(std::string(columns_, '?'), ","));
    return fmt::format("{}{}", statement.substr(0, statement.rfind('(')),
                       fmt::join(std::vector(most, row), ","));
  }

  Database& database_;
  std::size_t columns_;
  std::string one_;
  std::string many_;
  std::vector<Value> values_;
};

}  // namespace picket::ledger::sqlite
