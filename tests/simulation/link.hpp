#pragma once

#include <fmt/core.h>

#include <memory>
#include <vector>

#include "proxy/ledger/store/codec.hpp"
#include "proxy/ledger/store/store.hpp"
#include "tests/simulation/world.hpp"

namespace picket::simulation {

/// The store as one node sees it, with what is wrong between the two.
class Link : public ledger::Store {
 public:
  /// In the message of each failure that the simulator itself causes.
  static constexpr std::string_view simulated = "simulated";

  /// The node's process starts; it has died.
  virtual void attach() = 0;
  virtual void detach() = 0;
  /// The node is to die in one of its next commits, which `has_crashed` then tells.
  virtual void plan_crash() = 0;
  virtual bool has_crashed() const = 0;

  /// For planted faults: this transaction gets the lock only shared, and is not told.
  virtual void weaken(Topic /*lock*/) {}

  /// Does the action at the moment when this transaction becomes durable, if it does.
  void at_commit(Action action) { at_commit_.push_back(std::move(action)); }

  Duration cut_until{};
  Duration paused_until{};
  bool fails_next_commit = false;

 protected:
  explicit Link(World& world) : world_(world) {}

  [[noreturn]] static void fail(std::string_view what) {
    throw ledger::StoreError(fmt::format("{} {}", simulated, what));
  }

  void check_connection() const {
    if (world_.now() < cut_until) {
      fail("outage");
    }
  }

  void note_begin() {
    at_commit_.clear();
    has_written_ = false;
  }

  void note_write(ledger::Write kind, std::span<const ledger::Value> row) {
    has_written_ = true;
    if (kind == ledger::Write::event) {
      at_commit([this, event = ledger::decode<Event>(ledger::bytes_of(row.back()))] {
        note_event(event);
      });
    }
  }

  /// A commit that fails may have landed or not.
  void commit_by(const Action& commit) {
    const bool fails = has_written_ && std::exchange(fails_next_commit, false);
    if (fails && world_.chance(50)) {
      world_.reach(Rare::lost_commit);
      fail("loss of a commit");
    }
    commit();
    for (const Action& action : std::exchange(at_commit_, {})) {
      action();
    }
    if (fails) {
      world_.reach(Rare::unconfirmed_commit);
      fail("loss of a commit's confirmation");
    }
  }

  World& world_;

 private:
  void note_event(const Event& event) {
    if (event.kind == EventKind::takeover) {
      world_.reach(Rare::takeover);
    } else if (event.kind == EventKind::late_answer) {
      world_.reach(Rare::late_answer);
    } else if (event.kind == EventKind::resolution) {
      world_.reach(Rare::resolution);
    } else if (event.kind == EventKind::task_blocked) {
      world_.reach(Rare::blocked_task);
    } else if (event.detail.starts_with("abandoned")) {
      world_.note("operator abandons {}", to_string(event.operation));
      world_.reach(Rare::abandonment);
    } else if (event.detail == "its node died" && world_.is_shared()) {
      world_.note("{} is given up, as its node is silent", to_string(event.operation));
      world_.reach(Rare::node_death);
    }
  }

  std::vector<Action> at_commit_;
  bool has_written_ = false;
};

/// Where the ledger is: on a lone node's disk, or at a server that several share.
class Database {
 public:
  virtual ~Database() = default;

  virtual std::unique_ptr<Link> connect() = 0;

  /// For checks: a fence with its unsettled holds, and the ledger's clock. It takes no time.
  virtual std::pair<ledger::Loaded, Time> peek(const FenceName& fence) = 0;
};

}  // namespace picket::simulation
