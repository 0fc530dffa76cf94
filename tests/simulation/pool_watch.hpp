#pragma once

#include <map>

#include "tests/simulation/link.hpp"

namespace picket::simulation {

/// Checks that no claimant waits at the pool while a task is ready. It goes by the task's lease and
/// holds, and not by what the ledger says of its place in the line.
class PoolWatch {
 public:
  PoolWatch(World& world, Database& database) : world_(world), database_(database) {}

  /// False while a fault keeps it from looking.
  bool is_blocked(std::string_view task) {
    if (world_.is_disturbed()) {
      return false;
    }
    const ledger::Loaded rows = database_.peek({std::string(task)}).first;
    return !rows.fences.empty() && rows.fences.front().as_task().stuck.blocks();
  }

  void look(bool has_claimant) {
    for (const std::string_view task : tasks) {
      const std::optional<Token> token = world_.is_disturbed() ? std::nullopt : ready_after(task);
      Spell& spell = spells_[task];
      if (!token || token != spell.token || spell.since < world_.disturbed_until()) {
        spell = {token, world_.now()};
      } else if (has_claimant && world_.now() - spell.since >= grace) {
        world_.breach("task_left_out", fmt::format("{} is ready, but a claimant waits", task));
      }
    }
  }

 private:
  /// For a notification that is lost, and a sweep that is a second away.
  static constexpr Duration grace = 4s;

  struct Spell {
    std::optional<Token> token;
    Duration since{};
  };

  /// The task's last token, if a claim would get it now.
  std::optional<Token> ready_after(std::string_view name) {
    const auto [rows, now] = database_.peek({std::string(name)});
    if (rows.fences.empty() || !rows.holds.empty()) {
      return std::nullopt;
    }
    const Task& task = rows.fences.front().as_task();
    const bool is_held_back = task.delayed_until > now || task.stuck.blocks();
    return task.is_finished() || task.is_leased(now) || is_held_back
               ? std::nullopt
               : std::optional(rows.fences.front().token);
  }

  World& world_;
  Database& database_;
  std::map<std::string_view, Spell> spells_;
};

}  // namespace picket::simulation
