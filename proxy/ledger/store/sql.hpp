#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <stdexcept>
#include <string_view>
#include <variant>

#include "policy/base/time.hpp"

namespace picket::ledger {

/// Any failure of a store. It unwinds the transaction, and the engine turns it into
/// `ledger_unavailable`. Its message never holds a password.
class StoreError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Bytes that are not text.
struct Blob {
  std::string_view bytes;
};

/// A statement's parameter; the default is NULL. It does not own its bytes.
using Value = std::variant<std::monostate, std::int64_t, std::string_view, Blob>;

/// Of a text or a blob; else empty.
inline std::string_view bytes_of(const Value& value) {
  if (const auto* const text = std::get_if<std::string_view>(&value)) {
    return *text;
  }
  const auto* const blob = std::get_if<Blob>(&value);
  return blob != nullptr ? blob->bytes : std::string_view();
}

inline std::int64_t ticks(Time time) { return time.time_since_epoch().count(); }
inline Time from_ticks(std::int64_t count) { return Time(Duration(count)); }

/// Both give NULL for what a partial index should leave out.
inline Value unless_never(Time time) { return time == never ? Value() : Value(ticks(time)); }
inline Value unless_empty(std::string_view text) { return text.empty() ? Value() : Value(text); }

/// One row of a result. NULL reads as 0, or as no bytes.
struct Row {
  std::span<const Value> values;

  bool is_null(std::size_t column) const { return values[column].index() == 0; }
  std::string_view bytes(std::size_t column) const { return bytes_of(values[column]); }
  std::int64_t integer(std::size_t column) const {
    const auto* const number = std::get_if<std::int64_t>(&values[column]);
    return number != nullptr ? *number : 0;
  }
};

/// A database connection, for statements with parameters $1, $2... Each text is prepared once.
/// Users' values only ever travel as parameters.
class Sql {
 public:
  using EachRow = std::function<void(const Row&)>;

  virtual ~Sql() = default;

  /// The statement may run, fail, and call `each_row` as late as the next `finish`, so that many
  /// can share one round trip. The values are not needed after the call.
  virtual void run(std::string_view statement, std::span<const Value> values,
                   const EachRow& each_row) = 0;
  virtual void finish() {}

  void execute(std::string_view statement, std::initializer_list<Value> values = {}) {
    run(statement, values, nullptr);
  }

  void query(std::string_view statement, std::initializer_list<Value> values,
             const EachRow& each_row) {
    run(statement, values, each_row);
    finish();
  }

  /// The first column of the last row.
  std::optional<std::int64_t> integer(std::string_view statement,
                                      std::initializer_list<Value> values = {}) {
    std::optional<std::int64_t> found;
    query(statement, values, [&](const Row& row) { found = row.integer(0); });
    return found;
  }
};

}  // namespace picket::ledger
