#include "proxy/ledger/sqlite/table_reader.hpp"

#include <fmt/core.h>

#include "proxy/ledger/store/columns.hpp"

namespace picket::ledger::sqlite {
namespace {

/// One page of a list looks into so many buckets, which is about eight million operations.
constexpr int most_buckets = 16'384;

}  // namespace

Loaded TableReader::load(const Wanted& wanted, Time now) {
  Loaded loaded;
  for (const FenceName& name : wanted.fences) {
    sql_.query("SELECT record, name, state FROM fences WHERE name = $1", {name.text},
               [&](const Row& row) { load_fence(row, loaded); });
    if (now != never) {
      std::ranges::move(find_holds(name, now), std::back_inserter(loaded.holds));
    }
  }
  for (const Digest& key : wanted.keys) {
    for (const std::int64_t id : find_key(key.brief())) {
      if (find_operation(id, [&](const Row& row) { load_holder_of(key, row, loaded); })) {
        break;
      }
    }
  }
  for (const OperationId id : wanted.operations) {
    find_operation(number(id), [&](const Row& row) { load_operation(row, loaded); });
  }
  for (const OperationId id : wanted.responses) {
    find_response(number(id), wanted.most_body_bytes,
                  [&](const Row& row) { load_response(row, loaded); });
  }
  return loaded;
}

std::vector<std::int64_t> TableReader::find_key(std::int64_t hash) {
  std::vector<std::int64_t> found;
  sql_.query("SELECT operation FROM key_index WHERE key_hash = $1 ORDER BY operation DESC", {hash},
             [&](const Row& row) { found.push_back(row.integer(0)); });
  return found;
}

bool TableReader::find_operation(std::int64_t id, const Sql::EachRow& take) {
  bool is_found = false;
  sql_.query("SELECT record, id, key, fence FROM operations WHERE id = $1", {id},
             [&](const Row& row) {
               is_found = true;
               take(row);
             });
  return is_found;
}

void TableReader::find_response(std::int64_t id, std::size_t most_bytes, const Sql::EachRow& take) {
  sql_.query(
      "SELECT operation, head, CASE WHEN length(body) <= $2 THEN body END, length(body)"
      " FROM responses WHERE operation = $1",
      {id, static_cast<std::int64_t>(most_bytes)}, take);
}

std::vector<Hold> TableReader::find_holds(const FenceName& fence, Time now) {
  std::vector<Hold> holds;
  sql_.query("SELECT * FROM holds WHERE fence = $1 AND held_until > $2", {fence.text, ticks(now)},
             [&](const Row& row) { holds.push_back(read_hold(row)); });
  return holds;
}

Stretch<OperationId> TableReader::scan_operations(NameColumn by, const NameRange& range,
                                                  Cursor cursor, std::size_t limit) {
  const std::string_view column = by == NameColumn::key ? "key" : "fence";
  const std::string source = fmt::format(
      "FROM operations INDEXED BY operations_by_{0} WHERE {0} IS NOT NULL AND id >> {1}", column,
      bucket_bits);
  const std::string next_bucket =
      in_order(fmt::format("SELECT id >> {0} {1} {{}}= $1 ORDER BY id >> {0} {{}} LIMIT 1",
                           bucket_bits, source),
               cursor);
  const std::string in_bucket = in_order(
      fmt::format("SELECT id {0} = $1 AND {1} >= $2 AND {1} < $3 AND +id {{}} $4 ORDER BY +id {{}}",
                  source, column),
      cursor);
  const std::int64_t after = cursor.start();
  const std::int64_t step = cursor.is_newest_first ? -1 : 1;
  Sql& tables = sql(Sees::all);
  Stretch<OperationId> scan;
  auto bucket = tables.integer(next_bucket, {after >> bucket_bits});
  for (int seen = 0; bucket && seen < most_buckets && scan.items.size() < limit; ++seen) {
    tables.query(in_bucket, {*bucket, range.from, range.below, after},
                 [&](const Row& row) { scan.items.push_back(OperationId{row.integer(0)}); });
    scan.next =
        cursor.is_newest_first ? *bucket << bucket_bits : ((*bucket + 1) << bucket_bits) - 1;
    bucket = tables.integer(next_bucket, {*bucket + step});
  }
  if (!bucket) {
    scan.next.reset();
  }
  return scan;
}

}  // namespace picket::ledger::sqlite
