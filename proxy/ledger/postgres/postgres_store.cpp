#include "proxy/ledger/postgres/postgres_store.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "proxy/ledger/postgres/connection.hpp"
#include "proxy/ledger/postgres/format.hpp"
#include "proxy/ledger/postgres/locks.hpp"
#include "proxy/ledger/postgres/notifications.hpp"
#include "proxy/ledger/postgres/pooler.hpp"
#include "proxy/ledger/postgres/reader.hpp"
#include "proxy/ledger/postgres/snapshots.hpp"
#include "proxy/ledger/postgres/statements.hpp"
#include "proxy/ledger/postgres/timeline.hpp"
#include "proxy/ledger/sqlite/statements.hpp"

namespace picket::ledger::postgres {
namespace {

class PostgresStore final : public Store, Cluster {
 public:
  explicit PostgresStore(Options options) : options_(std::move(options)) {
    reopen();
    if (connection_->integer("SELECT current_setting('fsync') = 'off'") == 1) {
      options_.log(
          "the database runs with fsync = off: if its machine crashes, it can lose commits "
          "unnoticed, and then writes are sent twice and stale tokens pass");
    }
  }

  Reader& reader() override { return reader_; }
  Snapshots& snapshots() override { return snapshots_; }
  Cluster* cluster() override { return this; }

  Header begin() override {
    begin_exclusive(*connection_, node_);
    ask_for_header(true);
    return header();
  }

  void begin_beside(std::span<const Lock> locks) override {
    begin_shared(*connection_, node_, locks);
    ask_for_header(false);
  }

  Header header() override {
    connection_->finish();
    return header_;
  }

  void roll_back() override { connection_->execute("ROLLBACK"); }

  void try_lock(std::span<const Lock> locks, std::vector<Topic>& busy) override {
    postgres::try_lock(*connection_, locks, busy);
  }

  void draw(Counter counter, std::size_t count, std::deque<std::int64_t>& values) override {
    connection_->run(fmt::format("SELECT nextval('{}') FROM generate_series(1, $1::bigint)",
                                 sequences.at(static_cast<std::size_t>(counter))),
                     std::array{Value(static_cast<std::int64_t>(count))},
                     [&values](const Row& row) { values.push_back(row.integer(0)); });
  }

  NodeId join(Time now) override {
    node_ = NodeId{connection_->integer("SELECT nextval('node_ids')").value_or(0)};
    beat(node_, now);
    return node_;
  }

  void lift(const Counters& floor) override { lift_sequences(*connection_, floor); }

  void write(Write kind, std::span<const Value> row) override {
    has_written_ = true;
    if (unsent_rows_ && unsent_rows_->first != kind) {
      send_rows();
    }
    if (const Writing* const writing = writing_of(kind)) {
      (unsent_rows_ ? *unsent_rows_ : unsent_rows_.emplace(kind, Arrays(writing->types)))
          .second.add(row);
    } else {
      connection_->run(sqlite::statement_for(kind), row, nullptr);
    }
  }

  void beat(NodeId node, Time now) override {
    has_written_ = true;
    connection_->execute(
        "INSERT INTO nodes (id, seen_at) VALUES ($1, $2)"
        " ON CONFLICT (id) DO UPDATE SET seen_at = $2",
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
    connection_->execute(
        "WITH gone AS (DELETE FROM nodes WHERE id = $1 RETURNING commits)"
        " UPDATE ledger SET version = version + commits FROM gone",
        {static_cast<std::int64_t>(node)});
    connection_->execute(
        "WITH gone AS (DELETE FROM task_counts WHERE node = $1 AND node <> 0 RETURNING *)"
        " INSERT INTO task_counts AS t"
        " SELECT pool, 0, open, claimed, completed, failed, cancelled, blocked FROM gone"
        " ON CONFLICT (pool, node) DO UPDATE SET open = t.open + excluded.open,"
        " claimed = t.claimed + excluded.claimed, completed = t.completed + excluded.completed,"
        " failed = t.failed + excluded.failed, cancelled = t.cancelled + excluded.cancelled,"
        " blocked = t.blocked + excluded.blocked",
        {static_cast<std::int64_t>(node)});
  }

  void notify(std::span<const Topic> topics) override {
    const std::scoped_lock lock(notifier_mutex_);
    if (has_other_nodes_ && notifier_) {
      notifier_->send(topics);
    }
  }

  void listen(Hear hear) override {
    auto notifier =
        hear ? std::make_unique<Notifier>(options_.url, whereabouts_, std::move(hear)) : nullptr;
    const std::scoped_lock lock(notifier_mutex_);
    notifier_.swap(notifier);
  }

  // Batches write no row in common. So each node counts its own commits and keeps its own clock,
  // and the ledger's are the sum and the latest of them.
  void commit(const Header& header) override {
    send_rows();
    Timeline next = stored_;
    if (!is_whole_ && has_written_) {
      ++next.version;
      connection_->execute("UPDATE nodes SET commits = commits + 1, clock = $2 WHERE id = $1",
                           {static_cast<std::int64_t>(node_), ticks(header.clock)});
    } else if (has_written_ || header_.wants_whole_ledger() ||
               header.paused_until != header_.paused_until) {
      next = server_;
      next.version = stored_.version + 1;
      next.forked_at = next.id == stored_.id ? stored_.forked_at : stored_.version;
      next.forked_at = header_.loss == Loss::likely ? Timeline::dealt_with : next.forked_at;
      connection_->execute(
          "UPDATE ledger SET (clock, paused_until, timeline, table_id, is_synchronous, forked_at,"
          " version) = ($1, $2, $3, $4, $5, $6, version + 1)",
          {ticks(header.clock), ticks(header.paused_until), next.id, next.table_id,
           std::int64_t{next.is_synchronous}, next.forked_at});
    }
    connection_->commit();
    seen_ = next;
  }

  void reopen() override {
    for (std::size_t skipped = 0; skipped < count_hosts(options_.url); ++skipped) {
      open_connection(skipped);
      if (!is_deposed(server_, seen_)) {
        whereabouts_.skipped_hosts = skipped;
        whereabouts_.timeline = server_.id;
        whereabouts_.backend = connection_->backend();
        return;
      }
    }
    throw StoreError("the only server that takes writes is a primary that has been replaced");
  }

  bool tidy() override { return false; }  // autovacuum does it

 private:
  /// After the locks, so that the clock is past that of each commit which they have waited for.
  void ask_for_header(bool is_whole) {
    is_whole_ = is_whole;
    has_written_ = false;
    connection_->run(
        "SELECT format, greatest(clock, latest),"
        " (extract(epoch FROM clock_timestamp()) * 1000)::bigint,"
        " paused_until, version + made, timeline, table_id, is_synchronous, forked_at,"
        " current_setting('synchronous_standby_names') <> '', present FROM ledger,"
        " (SELECT max(clock), coalesce(sum(commits), 0)::bigint, count(*) FROM nodes)"
        " AS all_nodes (latest, made, present)",
        {}, [this](const Row& row) { take_header(row); });
  }

  void take_header(const Row& row) {
    if (const std::int64_t format = row.integer(0); format != format_version) {
      throw StoreError(format > format_version
                           ? "the ledger's format has changed; a newer picket has upgraded it"
                           : "the ledger has gone back to an earlier format");
    }
    const Time now = options_.clock ? options_.clock() : from_ticks(row.integer(2));
    stored_ = {row.integer(4), row.integer(5), row.integer(6), row.integer(7) != 0, row.integer(8)};
    server_.is_synchronous = row.integer(9) != 0;
    has_other_nodes_ = row.integer(10) > 1;
    header_ = {
        .clock = std::max(from_ticks(row.integer(1)), now),
        .paused_until = from_ticks(row.integer(3)),
        .loss = loss_of(stored_, server_, seen_),
        .has_moved = stored_.id != server_.id || stored_.is_synchronous != server_.is_synchronous};
  }

  void send_rows() {
    if (unsent_rows_) {
      unsent_rows_->second.run(*connection_, writing_of(unsent_rows_->first)->text);
      unsent_rows_.reset();
    }
  }

  void open_connection(std::size_t skipped_hosts) {
    unsent_rows_.reset();
    connection_.reset();
    connection_ = std::make_unique<Connection>(connect(options_.url, skipped_hosts));
    if (!has_session_) {  // later the listener may have a pooler's last connection
      check_has_session(*connection_, options_.url, skipped_hosts);
      has_session_ = true;
    }
    prepare_ledger(*connection_, options_.log);
    server_.id = timeline_of(*connection_);
    server_.table_id = table_id_of(*connection_);
  }

  Options options_;
  std::unique_ptr<Connection> connection_;
  std::optional<std::pair<Write, Arrays>> unsent_rows_;  // of one kind
  DamageLog damage_log_;
  PostgresReader reader_{[this]() -> Sql& {
                           send_rows();
                           return *connection_;
                         },
                         damage_log_};
  NodeId node_ = NodeId::none;
  bool is_whole_ = false;
  bool has_written_ = false;
  Header header_;
  Timeline stored_;
  Timeline server_;
  Timeline seen_;
  bool has_other_nodes_ = false;  // a node that is alone notifies nobody
  Whereabouts whereabouts_;
  bool has_session_ = false;
  PostgresSnapshots snapshots_{options_, whereabouts_, damage_log_};
  std::mutex notifier_mutex_;
  std::unique_ptr<Notifier> notifier_;
};

}  // namespace

std::unique_ptr<Store> open(Options options) {
  return std::make_unique<PostgresStore>(std::move(options));
}

}  // namespace picket::ledger::postgres
