#include "proxy/ledger/postgres/postgres_store.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "policy/state/liveness.hpp"
#include "proxy/ledger/columns.hpp"
#include "proxy/ledger/postgres/arrays.hpp"
#include "proxy/ledger/postgres/format.hpp"
#include "proxy/ledger/postgres/lineage.hpp"
#include "proxy/ledger/postgres/news.hpp"

namespace picket::ledger::postgres {
namespace {

/// Longer than the lock's timeout, so that the server's own error comes first.
constexpr Duration patience = std::chrono::seconds(10);
/// A list looks into so many buckets with one statement, and makes so many statements for one page.
constexpr std::int64_t buckets_at_once = 64;
constexpr int most_steps = 32;

void write_operations(Sql& sql, const Writes& writes) {
  Arrays added("ibiibbbb");
  for (const Operation* const operation : writes.new_operations) {
    const std::string record = encode(*operation);
    auto row = columns(*operation, record);
    row[5] = key_hash_of(*operation);
    added.add(row);
  }
  added.run(sql,
            "INSERT INTO operations (id, state, due_at, probe_at, record, key_hash, key, fence)"
            " SELECT * FROM {}");

  Arrays changed("ibiib");
  for (const Operation* const operation : writes.changed_operations) {
    changed.add(columns(*operation, encode(*operation)));
  }
  changed.run(sql,
              "UPDATE operations SET (state, due_at, probe_at, record) = (s, d, p, r)"
              " FROM {} AS changed (i, s, d, p, r) WHERE id = i AND id = ANY ($1)");

  Arrays erased("i");
  for (const Operation& operation : writes.erased_operations) {
    erased.add({number(operation.id)});
  }
  erased.run(sql, "DELETE FROM operations WHERE id = ANY (ARRAY(SELECT {}))");
}

void write_responses(Sql& sql, const Writes& writes) {
  Arrays kept("ibb");
  for (const auto& [id, response] : writes.responses) {
    kept.add({number(id), Blob{encode(response->head)}, Blob{response->body}});
  }
  kept.run(sql,
           "INSERT INTO responses SELECT * FROM {} ON CONFLICT (operation)"
           " DO UPDATE SET head = excluded.head, body = excluded.body");

  Arrays erased("i");
  for (const OperationId id : writes.erased_responses) {
    erased.add({number(id)});
  }
  erased.run(sql, "DELETE FROM responses WHERE operation = ANY (ARRAY(SELECT {}))");
}

void write_fences(Sql& sql, const Writes& writes) {
  Arrays holds("biii");
  for (const Hold& hold : writes.erased_holds) {
    holds.add(columns(hold));
  }
  // The LIMIT keeps the planner to one look into the index for each row.
  holds.run(sql,
            "DELETE FROM holds WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM holds"
            " WHERE (fence, held_until, operation, token) = (f, h, o, t) LIMIT 1)"
            " FROM {} AS erased (f, h, o, t)))");
  for (const Hold& hold : writes.new_holds) {
    holds.add(columns(hold));
  }
  holds.run(sql, "INSERT INTO holds SELECT * FROM {}");

  Arrays fences("bbbbii");
  for (const Fence* const fence : writes.fences) {
    fences.add(columns(*fence, encode(*fence)));
  }
  fences.run(
      sql,
      "INSERT INTO fences (name, record, pool, state, sequence, due_at) SELECT * FROM {}"
      " ON CONFLICT (name) DO UPDATE SET (record, pool, state, sequence, due_at) ="
      " (excluded.record, excluded.pool, excluded.state, excluded.sequence, excluded.due_at)");
  for (const FenceName& name : writes.erased_fences) {
    sql.execute("DELETE FROM fences WHERE name = $1", {name.text});
  }
}

template <class Item, class ToValue>
Arrays array_of(std::string_view type, const std::vector<Item>& items, ToValue to_value) {
  Arrays array(type);
  for (const Item& item : items) {
    array.add({Value(std::invoke(to_value, item))});
  }
  return array;
}

class PostgresStore final : public Store {
 public:
  explicit PostgresStore(Options options) : options_(std::move(options)) { reopen(); }

  bool is_shared() const override { return true; }

  Header begin() override {
    static const std::string select = fmt::format(
        "SELECT {}, version, timeline, table_id, is_synchronous, forked_at, format,"
        " current_setting('synchronous_standby_names') <> '',"
        " (extract(epoch FROM clock_timestamp()) * 1000)::bigint FROM ledger",
        header_columns);
    begin_exclusive(*connection_);
    std::int64_t format = 0;
    connection_->query(select, {}, [&](const Row& row) {
      header_ = read_header(row);
      stored_ = {row.integer(7), row.integer(8), row.integer(9), row.integer(10) != 0,
                 row.integer(11)};
      format = row.integer(12);
      server_.is_synchronous = row.integer(13) != 0;
      header_.clock =
          std::max(header_.clock, options_.clock ? options_.clock() : from_ticks(row.integer(14)));
    });
    if (format != format_version) {
      throw StoreError("the ledger's format has changed; a newer picket has upgraded it");
    }
    header_.loss = loss_of(stored_, server_, seen_);
    header_.is_changed_by_others = stored_.version != seen_.version;
    if (header_.is_changed_by_others) {
      has_company_until_ = header_.clock + silence_until_death;
    }
    return header_;
  }

  Loaded load(const Wanted& wanted, Time now) override {
    Loaded loaded;
    Sql& sql = *connection_;
    const auto keep_operation = [&](const Row& row) {
      loaded.operations.push_back(decode<Operation>(row.bytes(0)));
    };
    const auto name_of = [](const FenceName& name) { return std::string_view(name.text); };
    const auto number_of = [](OperationId id) { return number(id); };

    array_of("b", wanted.fences, name_of)
        .run(sql, "SELECT record FROM fences WHERE name = ANY (ARRAY(SELECT {}))",
             [&](const Row& row) { loaded.fences.push_back(decode<Fence>(row.bytes(0))); });
    array_of("b", wanted.fences, name_of)
        .run(sql, "SELECT * FROM holds WHERE fence = ANY (ARRAY(SELECT {})) AND held_until > $2",
             [&](const Row& row) { loaded.holds.push_back(read_hold(row)); }, {ticks(now)});
    array_of("b", wanted.keys, &Digest::view)
        .run(sql,
             "SELECT record FROM {} AS wanted (hash), LATERAL (SELECT record FROM operations"
             " WHERE key_hash = hash ORDER BY id DESC LIMIT 1) AS latest",
             keep_operation);
    array_of("i", wanted.operations, number_of)
        .run(sql, "SELECT record FROM operations WHERE id = ANY (ARRAY(SELECT {}))",
             keep_operation);
    array_of("i", wanted.responses, number_of)
        .run(sql, "SELECT * FROM responses WHERE operation = ANY (ARRAY(SELECT {}))",
             [&](const Row& row) { loaded.responses.push_back(read_response(row)); });
    sql.finish();
    return loaded;
  }

  void write(const Writes& writes) override {
    write_operations(*connection_, writes);
    write_responses(*connection_, writes);
    write_fences(*connection_, writes);
    Arrays events("ibbb");
    for (const Event& event : writes.events) {
      events.add(columns(event, encode(event)));
    }
    events.run(*connection_, "INSERT INTO events SELECT * FROM {}");
  }

  IdScan scan_operations(const NameRange& range, Cursor cursor, std::size_t limit) override {
    const std::string_view column = range.column == NameRange::Column::key ? "key" : "fence";
    const std::string first_id =
        fmt::format("SELECT id FROM operations WHERE id {} $1 ORDER BY id {} LIMIT 1",
                    cursor.beyond(), cursor.order());
    const std::string in_buckets = fmt::format(
        "SELECT id FROM generate_series($1::bigint, $2::bigint, $3::bigint) AS bucket,"
        " LATERAL (SELECT id FROM operations WHERE id >> {0} = bucket AND {1} >= $4 AND {1} < $5"
        " AND id + 0 {2} $6 OFFSET 0) AS found ORDER BY id {3} LIMIT $7",
        bucket_bits, column, cursor.beyond(), cursor.order());
    const std::int64_t step = cursor.is_newest_first ? -1 : 1;

    IdScan scan{.next = cursor.start()};
    for (int steps = 0; steps < most_steps && scan.ids.size() < limit; ++steps) {
      const auto first = connection_->integer(first_id, {*scan.next});
      if (!first) {
        return {std::move(scan.ids), std::nullopt};
      }
      const std::int64_t last_bucket = (*first >> bucket_bits) + step * (buckets_at_once - 1);
      connection_->query(in_buckets,
                         {*first >> bucket_bits, last_bucket, step, range.from, range.below,
                          *scan.next, static_cast<std::int64_t>(limit - scan.ids.size())},
                         [&](const Row& row) { scan.ids.push_back(row.integer(0)); });
      const std::int64_t edge = cursor.is_newest_first
                                    ? std::max<std::int64_t>(last_bucket, 0) << bucket_bits
                                    : ((last_bucket + 1) << bucket_bits) - 1;
      scan.next = scan.ids.size() == limit ? scan.ids.back() : edge;
    }
    return scan;
  }

  Sql& sql() override { return *connection_; }

  void announce(std::span<const Topic> topics) override {
    if (header_.clock < has_company_until_) {
      send_news(*connection_, topics);
    }
  }

  void listen(Hear hear) override {
    listener_.reset();
    if (hear) {
      listener_ = std::make_unique<NewsListener>(options_.url, whereabouts_, std::move(hear));
    }
  }

  void commit(const Header& header) override {
    Lineage next = stored_;
    if (connection_->has_written() || header.differs_from(header_)) {
      next = server_;
      next.version = stored_.version + 1;
      next.forked_at = next.timeline == stored_.timeline ? stored_.forked_at : stored_.version;
      next.forked_at = header_.loss == Loss::likely ? Lineage::dealt_with : next.forked_at;
      const auto values = columns(header);
      std::vector<Value> row(values.begin(), values.end());
      row.insert(row.end(), {next.version, next.timeline, next.table_id,
                             std::int64_t{next.is_synchronous}, next.forked_at});
      static const std::string update = fmt::format(
          "UPDATE ledger SET ({}, version, timeline, table_id, is_synchronous, forked_at)"
          " = ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)",
          header_columns);
      connection_->run(update, row, nullptr);
    }
    connection_->commit();
    seen_ = next;
  }

  void reopen() override {
    for (std::size_t skipped = 0; skipped < count_hosts(options_.url); ++skipped) {
      open_connection(skipped);
      if (!is_deposed(server_, seen_)) {
        whereabouts_.skipped_hosts = skipped;
        whereabouts_.backend = connection_->backend();
        return;
      }
    }
    throw StoreError("the only server that takes writes is a primary that has been replaced");
  }

  bool tidy() override { return false; }  // autovacuum does it

 private:
  void open_connection(std::size_t skipped_hosts) {
    connection_.reset();
    connection_ = std::make_unique<Connection>(connect(options_.url, skipped_hosts), patience);
    prepare_ledger(*connection_);
    connection_->query(
        "SELECT ('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::bigint,"
        " system_identifier # 'ledger'::regclass::oid::bigint FROM pg_control_system()",
        {}, [this](const Row& row) {
          server_.timeline = row.integer(0);
          server_.table_id = row.integer(1);
        });
  }

  Options options_;
  std::unique_ptr<Connection> connection_;
  Header header_;
  Lineage stored_;
  Lineage server_;
  Lineage seen_;
  Time has_company_until_;  // a node that is alone sends no news
  Whereabouts whereabouts_;
  std::unique_ptr<NewsListener> listener_;
};

}  // namespace

std::unique_ptr<Store> open(Options options) {
  return std::make_unique<PostgresStore>(std::move(options));
}

}  // namespace picket::ledger::postgres
