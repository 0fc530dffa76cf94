#include "proxy/ledger/postgres/migrate.hpp"

#include <fmt/core.h>

#include <optional>
#include <random>

#include "policy/base/units.hpp"
#include "policy/state/liveness.hpp"
#include "proxy/ledger/postgres/connection.hpp"
#include "proxy/ledger/postgres/format.hpp"
#include "proxy/ledger/postgres/locks.hpp"
#include "proxy/ledger/postgres/pooler.hpp"
#include "proxy/ledger/sqlite/format.hpp"
#include "proxy/ledger/sqlite/sqlite_store.hpp"
#include "proxy/ledger/store/columns.hpp"

namespace picket::ledger::postgres {
namespace {

struct Table {
  std::string_view name;
  std::string_view columns;
  std::string_view types;
  std::string_view source = name;  // in the file
};

constexpr auto moved_tables = std::to_array<Table>({
    {"operations", "key_hash, record, id, state, due_at, probe_at, key, fence", "bbibiibb"},
    {"further_fences", "operation, fence", "ib"},
    {"responses", "operation, head, body", "ibb"},
    {"holds", "fence, held_until, operation, token", "biii"},
    {"fences", "name, pool, state, sequence, due_at, record, rank, ready_at", "bbbiibii"},
    {"labels", "subject, name, rank, operation", "iiii",
     "(SELECT * FROM labels UNION SELECT subject, name, rank, operation FROM recent_labels)"},
    {"doubts", "fence, operation", "bi"},
    {"task_texts", "task, payload, result, checkpoint", "bbbb"},
    {"task_counts", "pool, node, open, claimed, completed, failed, cancelled, blocked", "biiiiiii"},
    {"landmarks", "task, operation", "bi"},
    {"claim_receipts", "key_hash, due_at, record", "bib"},
    {"findings", "id, record", "ib"},
    {"events", "id, kind, fence, record", "ibbb"},
});

// A table's digest is the sum of its rows', so that their order does not matter. Both sides must
// compute it alike: here, and in the statement below.
constexpr std::uint64_t digest_modulus = std::uint64_t{1} << 56U;

std::uint64_t digest_of(std::span<const Value> row) {
  Hasher hasher;
  for (const Value& value : row) {
    std::string bytes;
    append_binary(bytes, value);
    hasher.append(std::holds_alternative<std::monostate>(value) ? "-" : sha256(bytes).view());
  }
  return static_cast<std::uint64_t>(from_big_endian(hasher.finish().view().substr(0, 7)));
}

std::string digest_statement(const Table& table) {
  std::string row = "''::bytea";
  std::size_t index = 0;
  for (const std::string_view column : split(table.columns, ',')) {
    row += fmt::format(" || coalesce(sha256({}({})), '-')",
                       table.types[index++] == 'i' ? "int8send" : "", column);
  }
  return fmt::format(
      "SELECT count(*), (sum(('x' || left(encode(sha256({}), 'hex'), 14))::bit(56)::bigint) % {})"
      "::bigint FROM {}",
      row, digest_modulus, table.name);
}

/// Only its record has the whole hash of its key, so a damaged one cannot be copied.
Operation operation_in(const Row& row) try {
  return decode<Operation>(row.bytes(1));
} catch (const StoreError& error) {
  throw StoreError(fmt::format("{}: table operations, id {}", error.what(), row.integer(2)));
}

void copy(const Table& table, Sql& source, Connection& target,
          const std::function<void(const Progress&)>& show) {
  Progress progress{
      .table = table.name,
      .total = source.integer(fmt::format("SELECT count(*) FROM {}", table.source)).value_or(0)};
  const std::string insert =
      fmt::format("INSERT INTO {} ({}) SELECT * FROM {{}}", table.name, table.columns);
  Arrays rows(table.types);
  std::uint64_t digest = 0;
  source.query(fmt::format("SELECT {} FROM {}", table.columns, table.source), {},
               [&](const Row& row) {
                 std::vector<Value> values(row.values.begin(), row.values.end());
                 Operation operation;
                 if (table.name == "operations") {
                   operation = operation_in(row);
                   values.front() =
                       columns(operation, "").back();  // SQLite's column has only the start of it
                 }
                 rows.add(values);
                 digest += digest_of(values);
                 ++progress.copied;
                 if (rows.bytes() >= 4 * mib) {
                   rows.run(target, insert);
                   target.finish();
                   show(progress);
                 }
               });
  rows.run(target, insert);

  target.query(digest_statement(table), {}, [&](const Row& row) {
    progress.is_checked = row.integer(0) == progress.total &&
                          static_cast<std::uint64_t>(row.integer(1)) == digest % digest_modulus;
  });
  if (!progress.is_checked) {
    throw StoreError(fmt::format("the copy of the table {} differs from it", table.name));
  }
  show(progress);
}

/// A file that has the mark already may go only where it was bound, and only if it never arrived.
sqlite::Move plan_move(Sql& source, Connection& target) {
  const std::int64_t table_id = table_id_of(target);
  const std::optional<sqlite::Move> earlier = sqlite::load_move(source);
  if (!earlier) {
    std::random_device random;
    return {std::uniform_int_distribution<std::int64_t>(1)(random), table_id};
  }
  if (target.integer("SELECT move_id FROM ledger") == earlier->id) {
    throw StoreError(
        "the database's ledger is not empty, as this file has been moved there already");
  }
  if (earlier->target != table_id) {
    throw StoreError(
        "the file has been moved to another database; if that did not finish, run the command "
        "again with the same --to");
  }
  return *earlier;
}

void check_is_unused(Connection& target) {
  for (const Table& table : moved_tables) {
    if (target.integer(fmt::format("SELECT 1 FROM {} LIMIT 1", table.name))) {
      throw StoreError("the database holds a ledger that is not empty");
    }
  }
  if (target.integer("SELECT 1 FROM nodes WHERE seen_at + $1::bigint >"
                     " extract(epoch FROM clock_timestamp()) * 1000",
                     {silence_until_death.count()})) {
    throw StoreError("a node has used the database within the last " +
                     format_duration(silence_until_death));
  }
}

}  // namespace

void migrate(const std::filesystem::path& from, const std::string& url,
             const std::function<void(const Progress&)>& show, const Log& log) {
  if (!std::filesystem::is_regular_file(from) || std::filesystem::is_empty(from)) {
    throw StoreError("there is no ledger at " + quote(from.string()));
  }
  const auto source = sqlite::open({.path = from, .log = log, .takes_moved = true});
  const Header header = source->begin();

  Connection target(connect(url, 0), std::chrono::hours(6));
  check_has_session(target, url, 0);
  prepare_ledger(target, log);
  target.execute("SET idle_in_transaction_session_timeout = '10min'");
  target.execute("SET enable_seqscan = on");
  begin_exclusive(target);
  const sqlite::Move move = plan_move(source->reader().sql(Sees::all), target);
  check_is_unused(target);
  for (const Table& table : moved_tables) {
    copy(table, source->reader().sql(Sees::all), target, show);
  }
  lift_sequences(target, header.last);
  target.execute(
      "UPDATE ledger SET (clock, paused_until, move_id, version) = ($1, $2, $3, version + 1)",
      {ticks(header.clock), ticks(header.paused_until), move.id});
  // A dead node, so that the first living one closes what the old ledger had in flight.
  target.execute("INSERT INTO nodes (id, seen_at) VALUES (0, 0) ON CONFLICT DO NOTHING");
  target.finish();

  // The file goes out of service first, so that there is no moment with two ledgers.
  try {
    sqlite::store_move(source->reader().sql(Sees::all), move);
    source->commit(header);
    source->reopen();  // which moves the mark from the log into the file
    target.commit();
  } catch (const StoreError& error) {
    throw StoreError(fmt::format("{}; run the command again to finish the move", error.what()));
  }
}

}  // namespace picket::ledger::postgres
