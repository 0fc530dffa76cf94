#pragma once

#include <set>

#include "proxy/ledger/queries/operations.hpp"
#include "tests/simulation/commands.hpp"

namespace picket::simulation {

/// A client that follows the lists of events and operations by cursor, while ids commit out of
/// order.
class Follower {
 public:
  Follower(World& world, ledger::Snapshots& snapshots) : world_(world), snapshots_(snapshots) {}

  void follow() {
    try {
      read(ledger::Snapshots::Horizon::ids);
    } catch (const ledger::StoreError& error) {
      world_.note("the follower hears: {}", error.what());
      if (!std::string_view(error.what()).starts_with(Link::simulated)) {
        world_.breach("ledger_broke", error.what());
      }
    }
    world_.after(world_.up_to(world_.is_stormy ? 1s : 10s), [this] { follow(); });
  }

  /// Once nothing commits any more.
  void check() {
    read(ledger::Snapshots::Horizon::none);
    snapshots_.read(ledger::Snapshots::Horizon::none, [this](ledger::Reader& reader, const auto&) {
      check(reader, "events", events_);
      pass_recorded_reads(reader);
      check(reader, "operations", operations_);
      check_counts(reader);
    });
  }

 private:
  struct List {
    ledger::Cursor cursor;
    std::set<std::int64_t> seen;
  };

  static constexpr std::size_t page_size = 4;

  static std::int64_t id_of(const Event& event) { return event.id; }
  static std::int64_t id_of(const Operation& operation) { return number(operation.id); }

  void read(ledger::Snapshots::Horizon horizon) {
    while (read_page(horizon, ledger::list_events, events_)) {
    }
    while (read_page(horizon, ledger::list_operations, operations_)) {
    }
  }

  /// Returns whether there is another.
  template <class Query>
  bool read_page(ledger::Snapshots::Horizon horizon, const Query& query, List& list) {
    bool has_next = false;
    snapshots_.read(horizon, [&](ledger::Reader& reader, const ledger::Header& header) {
      const auto page = query.read(reader, {.now = header.clock, .last = header.last},
                                   {.caller = anyone, .cursor = list.cursor, .limit = page_size});
      for (const auto& item : page->items) {
        list.seen.insert(list.cursor.after.emplace(id_of(item)));
      }
      has_next = page->next.has_value();
      if (has_next) {
        list.cursor.after = std::stoll(*page->next);
      }
    });
    return has_next;
  }

  /// They are rows of that table, but in no list.
  void pass_recorded_reads(ledger::Reader& reader) {
    for (const auto& row :
         reader.find(&ledger::Searches::operations, ledger::Cursor{}, ledger::any_length)) {
      if (row.record && row.record->read) {
        operations_.seen.insert(row.id);
      }
    }
  }

  void check(ledger::Reader& reader, const std::string& table, const List& list) {
    reader.sql(ledger::Sees::all).query("SELECT id FROM " + table, {}, [&](const ledger::Row& row) {
      if (!list.seen.contains(row.integer(0))) {
        world_.breach(table + "_missed", fmt::format("no page had id {}", row.integer(0)));
      }
    });
  }

  void check_counts(ledger::Reader& reader) {
    const TaskCounts kept = reader.find(&ledger::Searches::all_counts).at(0).counts;
    for (std::size_t index = 0; index < kept.groups.size(); ++index) {
      const auto group = static_cast<TaskGroup>(index);
      if (reader.find(&ledger::Searches::task_count, group, "", "\xff").at(0) != kept[group]) {
        world_.breach("counts_wrong", fmt::format("{} tasks are {}", kept[group], spell(group)));
      }
    }
  }

  World& world_;
  ledger::Snapshots& snapshots_;
  List events_;
  List operations_;
};

}  // namespace picket::simulation
