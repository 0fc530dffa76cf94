#include "proxy/ledger/postgres/postgres_store.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "policy/state/liveness.hpp"
#include "proxy/ledger/postgres/connection.hpp"
#include "proxy/ledger/postgres/format.hpp"
#include "proxy/ledger/postgres/notifications.hpp"
#include "proxy/ledger/postgres/pooler.hpp"
#include "proxy/ledger/postgres/statements.hpp"
#include "proxy/ledger/postgres/timeline.hpp"
#include "proxy/ledger/sqlite/statements.hpp"
#include "proxy/ledger/store/columns.hpp"

namespace picket::ledger::postgres {
namespace {

/// Longer than the lock's timeout, so that the server's own error comes first.
constexpr Duration patience = std::chrono::seconds(10);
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

class PostgresStore final : public Store, sqlite::StandardReader, Cluster {
 public:
  explicit PostgresStore(Options options) : options_(std::move(options)) {
    reopen();
    if (connection_->integer("SELECT current_setting('fsync') = 'off'") == 1) {
      options_.log(
          "the database runs with fsync = off: if its machine crashes, it can lose commits "
          "unnoticed, and then writes are sent twice and stale tokens pass");
    }
  }

  Reader& reader() override { return *this; }
  Cluster* cluster() override { return this; }

  Header begin() override {
    static const std::string select = fmt::format(
        "SELECT {}, version, timeline, table_id, is_synchronous, forked_at, format,"
        " current_setting('synchronous_standby_names') <> '',"
        " (extract(epoch FROM clock_timestamp()) * 1000)::bigint FROM ledger",
        header_columns);
    begin_exclusive(*connection_);
    has_written_ = false;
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
      throw StoreError(format > format_version
                           ? "the ledger's format has changed; a newer picket has upgraded it"
                           : "the ledger has gone back to an earlier format");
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
    Sql& tables = sql(Sees::all);
    const auto name_of = [](const FenceName& name) { return std::string_view(name.text); };
    const auto number_of = [](OperationId id) { return number(id); };

    array_of("b", wanted.fences, name_of)
        .run(tables, "SELECT record, name, state FROM fences WHERE name = ANY (ARRAY(SELECT {}))",
             [&](const Row& row) { load_fence(row, loaded); });
    array_of("b", wanted.fences, name_of)
        .run(tables, "SELECT * FROM holds WHERE fence = ANY (ARRAY(SELECT {})) AND held_until > $2",
             [&](const Row& row) { loaded.holds.push_back(read_hold(row)); }, {ticks(now)});
    array_of("b", wanted.keys, &Digest::view)
        .run(tables,
             "SELECT latest.*, place FROM {} WITH ORDINALITY AS wanted (hash, place),"
             " LATERAL (SELECT record, id, key, fence FROM operations"
             " WHERE key_hash = hash ORDER BY id DESC LIMIT 1) AS latest",
             [&](const Row& row) {
               load_holder_of(wanted.keys.at(static_cast<std::size_t>(row.integer(4) - 1)), row,
                              loaded);
             });
    array_of("i", wanted.operations, number_of)
        .run(tables,
             "SELECT record, id, key, fence FROM operations WHERE id = ANY (ARRAY(SELECT {}))",
             [&](const Row& row) { load_operation(row, loaded); });
    array_of("i", wanted.responses, number_of)
        .run(tables, "SELECT * FROM responses WHERE operation = ANY (ARRAY(SELECT {}))",
             [&](const Row& row) { load_response(row, loaded); });
    tables.finish();
    return loaded;
  }

  void write(Write kind, std::span<const Value> row) override {
    has_written_ = true;
    if (run_ && run_->first != kind) {
      send_run();
    }
    if (const Writing* const writing = writing_of(kind)) {
      (run_ ? *run_ : run_.emplace(kind, Arrays(writing->types))).second.add(row);
    } else {
      connection_->run(sqlite::statement_for(kind), row, nullptr);
    }
  }

  Stretch<OperationId> scan_operations(NameColumn by, const NameRange& range, Cursor cursor,
                                       std::size_t limit) override {
    send_run();
    const std::string first_id =
        in_order("SELECT id FROM operations WHERE id {} $1 ORDER BY id {} LIMIT 1", cursor);
    const std::string in_buckets = in_order(
        fmt::format("SELECT id FROM generate_series($1::bigint, $2::bigint, $3::bigint) AS bucket,"
                    " LATERAL (SELECT id FROM operations WHERE id >> {0} = bucket AND {1} >= $4 "
                    "AND {1} < $5"
                    " AND id + 0 {{}} $6 OFFSET 0) AS found ORDER BY id {{}} LIMIT $7",
                    bucket_bits, by == NameColumn::key ? "key" : "fence"),
        cursor);
    const std::int64_t step = cursor.is_newest_first ? -1 : 1;

    Stretch<OperationId> scan{.next = cursor.start()};
    for (int steps = 0; steps < most_steps && scan.items.size() < limit; ++steps) {
      const auto first = connection_->integer(first_id, {*scan.next});
      if (!first) {
        return {std::move(scan.items), std::nullopt};
      }
      const std::int64_t last_bucket = (*first >> bucket_bits) + step * (buckets_at_once - 1);
      connection_->query(
          in_buckets,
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

  Sql& sql(Sees /*sees*/) override {
    send_run();
    return *connection_;
  }

  void beat(NodeId node, Time now) override {
    has_written_ = true;
    connection_->execute(
        "INSERT INTO nodes VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET seen_at = $2",
        {static_cast<std::int64_t>(node), ticks(now)});
  }

  std::vector<std::pair<NodeId, Time>> last_beats() override {
    std::vector<std::pair<NodeId, Time>> beats;
    connection_->query("SELECT id, seen_at FROM nodes", {}, [&](const Row& row) {
      beats.emplace_back(NodeId{row.integer(0)}, from_ticks(row.integer(1)));
    });
    return beats;
  }

  void forget(NodeId node) override {
    has_written_ = true;
    connection_->execute("DELETE FROM nodes WHERE id = $1", {static_cast<std::int64_t>(node)});
  }

  void notify(std::span<const Topic> topics) override {
    if (header_.clock < has_company_until_) {
      send_notifications(*connection_, topics);
    }
  }

  void listen(Hear hear) override {
    listener_.reset();
    if (hear) {
      listener_ = std::make_unique<Listener>(options_.url, whereabouts_, std::move(hear));
    }
  }

  void commit(const Header& header) override {
    send_run();
    Timeline next = stored_;
    if (has_written_ || header.differs_from(header_)) {
      next = server_;
      next.version = stored_.version + 1;
      next.forked_at = next.id == stored_.id ? stored_.forked_at : stored_.version;
      next.forked_at = header_.loss == Loss::likely ? Timeline::dealt_with : next.forked_at;
      const auto values = columns(header);
      std::vector<Value> row(values.begin(), values.end());
      row.insert(row.end(), {next.version, next.id, next.table_id,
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
  void send_run() {
    if (run_) {
      run_->second.run(*connection_, writing_of(run_->first)->text);
      run_.reset();
    }
  }

  void open_connection(std::size_t skipped_hosts) {
    run_.reset();
    connection_.reset();
    connection_ = std::make_unique<Connection>(connect(options_.url, skipped_hosts), patience);
    if (!has_session_) {  // later the listener may have a pooler's last connection
      check_has_session(*connection_, options_.url, skipped_hosts);
      has_session_ = true;
    }
    prepare_ledger(*connection_, options_.log);
    server_.id =
        connection_
            ->integer(
                "SELECT ('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::bigint")
            .value_or(0);
    server_.table_id = table_id_of(*connection_);
  }

  Options options_;
  std::unique_ptr<Connection> connection_;
  std::optional<std::pair<Write, Arrays>> run_;  // rows of one kind that are yet to be sent
  bool has_written_ = false;
  Header header_;
  Timeline stored_;
  Timeline server_;
  Timeline seen_;
  Time has_company_until_;  // a node that is alone notifies nobody
  Whereabouts whereabouts_;
  bool has_session_ = false;
  std::unique_ptr<Listener> listener_;  // not the ledger's thread's to touch
};

}  // namespace

std::unique_ptr<Store> open(Options options) {
  return std::make_unique<PostgresStore>(std::move(options));
}

}  // namespace picket::ledger::postgres
