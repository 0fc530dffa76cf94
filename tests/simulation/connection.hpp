#pragma once

#include <optional>
#include <set>

#include "tests/simulation/server.hpp"

namespace picket::simulation {

/// A node's link to the server. As in the PostgreSQL store, calls wait in a pipeline until a result
/// is needed. Time passes on the way there, between the statements, and on the way back.
class Connection final : public Link, ledger::Cluster, ledger::Sql {
 public:
  Connection(World& world, Server& server);

  void attach() override;
  void detach() override;
  void plan_crash() override { fails_next_commit = is_doomed_ = true; }
  bool has_crashed() const override { return is_doomed_ && is_broken_; }
  void weaken(Topic lock) override { weakened_.insert(lock); }

  ledger::Header begin() override;
  ledger::Reader& reader() override { return reader_; }
  void write(ledger::Write kind, std::span<const ledger::Value> row) override;
  void commit(const ledger::Header& header) override;
  void reopen() override;
  bool tidy() override { return false; }
  ledger::Snapshots& snapshots() override { return server_; }
  ledger::Cluster* cluster() override { return this; }

 private:
  void begin_beside(std::span<const ledger::Lock> locks) override;
  ledger::Header header() override;
  void roll_back() override;
  void try_lock(std::span<const ledger::Lock> locks, std::vector<Topic>& busy) override;
  void draw(ledger::Counter counter, std::size_t count, std::deque<std::int64_t>& values) override;
  NodeId join(Time now) override;
  void lift(const Counters& floor) override;
  void forget(NodeId node) override;
  void beat(NodeId node, Time now) override;
  std::vector<std::pair<NodeId, Time>> last_beats() override;
  void notify(std::span<const Topic> topics) override;
  void listen(Hear hear) override { server_.listeners.at(number_) = std::move(hear); }

  /// For reads only.
  void run(std::string_view statement, std::span<const ledger::Value> values,
           const EachRow& each_row) override;
  void finish() override;

  void start(bool is_whole, std::span<const ledger::Lock> locks);
  void wait_for(ledger::Lock lock);
  ledger::Lock as_planted(ledger::Lock lock) const;
  std::int64_t next(Sequence sequence);
  void change(std::string_view statement, std::initializer_list<ledger::Value> values);
  void travel();
  void check() const;
  void hang_up();

  Server& server_;
  const std::size_t number_ = server_.listeners.size();
  ledger::DamageLog damage_log_;
  SharedReader reader_{*this, damage_log_};
  std::vector<Action> pipeline_;
  std::optional<SessionId> session_;
  ledger::Header header_;
  bool is_broken_ = false;  // until it is opened again
  bool is_detached_ = false;
  bool is_doomed_ = false;

  // For planted faults.
  std::set<Topic> weakened_;
  std::deque<std::int64_t> early_tokens_;
};

}  // namespace picket::simulation
