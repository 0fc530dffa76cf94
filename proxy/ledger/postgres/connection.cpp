#include "proxy/ledger/postgres/connection.hpp"

#include <fmt/core.h>
#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <random>

#include "policy/base/digest.hpp"
#include "policy/base/units.hpp"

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

Value value_at(const PGresult* result, int row, int column) {
  constexpr std::array<Oid, 3> integers{16, 20, 23};  // boolean, bigint and integer
  if (PQgetisnull(result, row, column) == 1) {
    return {};
  }
  const std::string_view bytes(PQgetvalue(result, row, column),
                               static_cast<std::size_t>(PQgetlength(result, row, column)));
  return std::ranges::count(integers, PQftype(result, column)) == 0 ? Value(Blob{bytes})
                                                                    : from_big_endian(bytes);
}

/// Without the detail, which can repeat a row's values.
std::string message_of(const PGresult* result) {
  const char* const primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  return one_line(primary != nullptr ? primary : PQresultErrorMessage(result));
}

void keep_warning(void* warning, const PGresult* notice) {
  const char* const severity = PQresultErrorField(notice, PG_DIAG_SEVERITY_NONLOCALIZED);
  if (severity != nullptr && std::string_view(severity) == "WARNING") {
    *static_cast<std::string*>(warning) = message_of(notice);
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

Connection::Connection(Handle handle, Duration patience)
    : handle_(std::move(handle)),
      patience_(patience),
      prefix_(fmt::format("s{:x}_", std::random_device()())) {
  PQsetNoticeReceiver(handle_.get(), keep_warning, &warning_);
  check(PQenterPipelineMode(handle_.get()) == 1);
}

void Connection::check(bool is_ok) const {
  if (!is_ok) {
    throw StoreError(one_line(PQerrorMessage(handle_.get())));
  }
}

void Connection::run(std::string_view statement, std::span<const Value> values,
                     const EachRow& each_row) {
  auto prepared = prepared_.find(statement);
  if (prepared == prepared_.end()) {
    prepared = prepared_.emplace(statement, prefix_ + std::to_string(prepared_.size())).first;
    check(PQsendPrepare(handle_.get(), prepared->second.c_str(), prepared->first.c_str(), 0,
                        nullptr) == 1);
    awaited_.emplace_back();
  }
  std::string bytes;
  std::vector<int> lengths;
  for (const Value& value : values) {
    const std::size_t before = bytes.size();
    append_binary(bytes, value);
    lengths.push_back(static_cast<int>(bytes.size() - before));
  }
  std::vector<const char*> starts;
  const char* next = bytes.data();
  for (std::size_t index = 0; index < values.size(); next += lengths[index++]) {
    starts.push_back(std::holds_alternative<std::monostate>(values[index]) ? nullptr : next);
  }
  const std::vector<int> binary(values.size(), 1);
  check(PQsendQueryPrepared(handle_.get(), prepared->second.c_str(),
                            static_cast<int>(values.size()), starts.data(), lengths.data(),
                            binary.data(), 1) == 1);
  awaited_.push_back(each_row);
}

Connection::Outcome Connection::next_outcome() {
  PGconn* const connection = handle_.get();
  while (PQisBusy(connection) == 1) {
    const int unsent = PQflush(connection);
    check(unsent >= 0);
    if (PQisBusy(connection) == 0) {
      break;  // flushing reads too
    }
    pollfd watched{.fd = PQsocket(connection),
                   .events = static_cast<short>(unsent == 0 ? POLLIN : POLLIN | POLLOUT)};
    if (::poll(&watched, 1, static_cast<int>(patience_.count())) == 0) {
      throw StoreError("the database was silent for " + format_duration(patience_));
    }
    check(PQconsumeInput(connection) == 1);
  }
  return {PQgetResult(connection), PQclear};
}

void Connection::finish() {
  if (awaited_.empty()) {
    return;
  }
  check(PQpipelineSync(handle_.get()) == 1);
  std::vector<Value> values;
  for (const EachRow& each_row : std::exchange(awaited_, {})) {
    const Outcome outcome = next_outcome();
    check(outcome != nullptr);
    if (const auto status = PQresultStatus(outcome.get());
        status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) {
      throw StoreError(message_of(outcome.get()));
    }
    for (int row = 0; each_row && row < PQntuples(outcome.get()); ++row) {
      values.clear();
      for (int column = 0; column < PQnfields(outcome.get()); ++column) {
        values.push_back(value_at(outcome.get(), row, column));
      }
      each_row({values});
    }
    check(next_outcome() == nullptr);
  }
  check(PQresultStatus(next_outcome().get()) == PGRES_PIPELINE_SYNC);
}

void Connection::begin() {
  execute("BEGIN ISOLATION LEVEL READ COMMITTED");
  warning_.clear();
}

void Connection::commit() {
  execute("COMMIT");
  finish();
  // A commit whose wait for its standby was cancelled still reports success.
  if (!warning_.empty()) {
    throw StoreError(warning_);
  }
}

bool Connection::is_quiet() const {
  pollfd watched{.fd = PQsocket(handle_.get()), .events = POLLIN};
  return ::poll(&watched, 1, 0) == 0;
}

int Connection::backend() const { return PQbackendPID(handle_.get()); }

}  // namespace picket::ledger::postgres
