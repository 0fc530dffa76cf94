#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "proxy/ledger/postgres/url.hpp"
#include "proxy/ledger/store/sql.hpp"

struct pg_result;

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

/// One connection, in pipeline mode: statements queue up, and `finish` sends them in one round
/// trip. Integers travel as bigint, and all texts as bytea, so that no name depends on an encoding
/// or a collation. After any failure the connection must be made anew.
class Connection final : public Sql {
 public:
  /// `patience` is how long the server may stay silent. It should be longer than a lock's timeout,
  /// so that the server's own error comes first.
  explicit Connection(Handle handle, Duration patience = std::chrono::seconds(10));
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() override = default;

  void run(std::string_view statement, std::span<const Value> values,
           const EachRow& each_row) override;
  void finish() override;

  void begin();
  /// Throws unless the server has promised all that its settings ask of a commit.
  void commit();

  /// Whether the server has neither said anything nor left since the last `finish`.
  bool is_quiet() const;
  int backend() const;

 private:
  using Outcome = std::unique_ptr<pg_result, void (*)(pg_result*)>;

  void check(bool is_ok) const;
  Outcome next_outcome();

  Handle handle_;
  Duration patience_;
  std::map<std::string, std::string, std::less<>> prepared_;  // names, by statement
  // Starts those names, so that none means another client's statement if a pooler mixes sessions.
  std::string prefix_;
  std::deque<EachRow> awaited_;
  std::string warning_;
};

}  // namespace picket::ledger::postgres
