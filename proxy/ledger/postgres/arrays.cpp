#include "proxy/ledger/postgres/arrays.hpp"

#include <fmt/core.h>

namespace picket::ledger::postgres {
namespace {

constexpr std::uint32_t bytea_oid = 17;
constexpr std::uint32_t bigint_oid = 20;
constexpr std::uint32_t null_length = 0xffffffff;

void append_big_endian(std::string& out, std::unsigned_integral auto number) {
  for (std::size_t left = sizeof number; left-- > 0;) {
    out += static_cast<char>(number >> (8 * left));
  }
}

}  // namespace

void append_binary(std::string& out, const Value& value) {
  if (const auto* const number = std::get_if<std::int64_t>(&value)) {
    append_big_endian(out, static_cast<std::uint64_t>(*number));
  } else {
    out += bytes_of(value);
  }
}

void Arrays::add(std::span<const Value> row) {
  for (std::size_t column = 0; column < types_.size(); ++column) {
    const Value& value = row[column];
    const std::size_t size = types_[column] == 'i' ? 8 : bytes_of(value).size();
    append_big_endian(elements_[column], std::holds_alternative<std::monostate>(value)
                                             ? null_length
                                             : static_cast<std::uint32_t>(size));
    append_binary(elements_[column], value);
  }
  ++rows_;
}

std::size_t Arrays::bytes() const {
  std::size_t sum = 0;
  for (const std::string& elements : elements_) {
    sum += elements.size();
  }
  return sum;
}

void Arrays::run(Sql& sql, std::string_view statement, const Sql::EachRow& each_row,
                 std::initializer_list<Value> further) {
  if (rows_ == 0) {
    return;
  }
  std::string parameters;
  std::vector<Value> values;
  for (std::size_t column = 0; column < types_.size(); ++column) {
    const bool is_integer = types_[column] == 'i';
    parameters += fmt::format("{}${}::{}[]", column == 0 ? "" : ", ", column + 1,
                              is_integer ? "bigint" : "bytea");
    // Dimensions, may have nulls, the elements' type, their number, and the first index.
    std::string head;
    for (const std::uint32_t field : {1U, 1U, is_integer ? bigint_oid : bytea_oid, rows_, 1U}) {
      append_big_endian(head, field);
    }
    values.emplace_back(Blob{elements_[column].insert(0, head)});
  }
  values.insert(values.end(), further);
  sql.run(fmt::format(fmt::runtime(statement), "unnest(" + parameters + ')'), values, each_row);
  *this = Arrays(types_);
}

}  // namespace picket::ledger::postgres
