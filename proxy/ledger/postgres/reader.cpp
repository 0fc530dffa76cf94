#include "proxy/ledger/postgres/reader.hpp"

#include <fmt/core.h>

#include "proxy/ledger/postgres/connection.hpp"
#include "proxy/ledger/store/columns.hpp"

namespace picket::ledger::postgres {
namespace {

/// A list looks into so many buckets with one statement, and makes so many statements for one page.
constexpr std::int64_t buckets_at_once = 64;
constexpr int most_steps = 32;

template <class Item, class ToValue>
Arrays array_of(std::string_view type, const std::vector<Item>& items, ToValue to_value) {
  Arrays array(type);
  for (const Item& item : items) {
    array.add({Value(std::invoke(to_value, item))});
  }
  return array;
}

}  // namespace

Loaded PostgresReader::load(const Wanted& wanted, Time now) {
  Loaded loaded;
  Sql& tables = sql(Sees::all);
  const auto name_of = [](const FenceName& name) { return std::string_view(name.text); };
  const auto most_bytes = static_cast<std::int64_t>(wanted.most_body_bytes);
  const auto number_of = [](OperationId id) { return number(id); };

  array_of("b", wanted.fences, name_of)
      .run(tables, "SELECT record, name, state FROM fences WHERE name = ANY (ARRAY(SELECT {}))",
           [&](const Row& row) { load_fence(row, loaded); });
  array_of("b", wanted.fences, name_of)
      .run(tables, "SELECT * FROM holds WHERE fence = ANY (ARRAY(SELECT {})) AND held_until > $2",
           [&](const Row& row) { loaded.holds.push_back(read_hold(row)); }, {ticks(now)});
  // A key that is known nearly always gets a replay, so its response comes along.
  array_of("b", wanted.keys, &Digest::view)
      .run(tables,
           "SELECT latest.*, place, kept.* FROM {} WITH ORDINALITY AS wanted (hash, place),"
           " LATERAL (SELECT record, id, key, fence FROM operations"
           " WHERE key_hash = hash ORDER BY id DESC LIMIT 1) AS latest LEFT JOIN LATERAL"
           " (SELECT operation, head, CASE WHEN length(body) <= $2::bigint THEN body END,"
           " length(body) FROM responses WHERE operation = latest.id LIMIT 1) AS kept ON true",
           [&](const Row& row) {
             load_holder_of(wanted.keys.at(static_cast<std::size_t>(row.integer(4) - 1)), row,
                            loaded);
             if (!row.is_null(5)) {
               load_response({row.values.subspan(5)}, loaded);
             }
           },
           {most_bytes});
  array_of("i", wanted.operations, number_of)
      .run(tables,
           "SELECT record, id, key, fence FROM operations WHERE id = ANY (ARRAY(SELECT {}))",
           [&](const Row& row) { load_operation(row, loaded); });
  array_of("i", wanted.responses, number_of)
      .run(
          tables,
          "SELECT operation, head, CASE WHEN length(body) <= $2::bigint THEN body END, length(body)"
          " FROM responses WHERE operation = ANY (ARRAY(SELECT {}))",
          [&](const Row& row) { load_response(row, loaded); }, {most_bytes});
  tables.finish();
  return loaded;
}

Stretch<OperationId> PostgresReader::scan_operations(NameColumn by, const NameRange& range,
                                                     Cursor cursor, std::size_t limit) {
  Sql& tables = sql(Sees::all);
  const std::string first_id =
      in_order("SELECT id FROM operations WHERE id {} $1 ORDER BY id {} LIMIT 1", cursor);
  const std::string in_buckets = in_order(
      fmt::format("SELECT id FROM generate_series($1::bigint, $2::bigint, $3::bigint) AS bucket,"
                  " LATERAL (SELECT id FROM operations WHERE id >> {0} = bucket"
                  " AND {1} >= $4 AND {1} < $5"
                  " AND id + 0 {{}} $6 OFFSET 0) AS found ORDER BY id {{}} LIMIT $7",
                  bucket_bits, by == NameColumn::key ? "key" : "fence"),
      cursor);
  const std::int64_t step = cursor.is_newest_first ? -1 : 1;

  Stretch<OperationId> scan{.next = cursor.start()};
  for (int steps = 0; steps < most_steps && scan.items.size() < limit; ++steps) {
    const auto first = tables.integer(first_id, {*scan.next});
    if (!first) {
      return {std::move(scan.items), std::nullopt};
    }
    const std::int64_t last_bucket = (*first >> bucket_bits) + step * (buckets_at_once - 1);
    tables.query(in_buckets,
                 {*first >> bucket_bits, last_bucket, step, range.from, range.below, *scan.next,
                  static_cast<std::int64_t>(limit - scan.items.size())},
                 [&](const Row& row) { scan.items.push_back(OperationId{row.integer(0)}); });
    const std::int64_t edge = cursor.is_newest_first
                                  ? std::max<std::int64_t>(last_bucket, 0) << bucket_bits
                                  : ((last_bucket + 1) << bucket_bits) - 1;
    scan.next = scan.items.size() == limit ? number(scan.items.back()) : edge;
  }
  return scan;
}

}  // namespace picket::ledger::postgres
