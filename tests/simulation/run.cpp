// One run: a storm of faults, and then a calm in which all work must get done.
#include "tests/simulation/run.hpp"

#include "policy/base/units.hpp"
#include "tests/simulation/agent.hpp"
#include "tests/simulation/follower.hpp"
#include "tests/simulation/lone.hpp"
#include "tests/simulation/operator.hpp"
#include "tests/simulation/pool_watch.hpp"
#include "tests/simulation/server.hpp"
#include "tests/simulation/worker.hpp"

namespace picket::simulation {
namespace {

constexpr Duration storm = 30s;
constexpr Duration longest_calm = 10min;

class Run {
 public:
  Run(World& world, Database& database)
      : world_(world), oracle_(world), pool_watch_(world, database) {
    for (int node = 0; node < world.nodes; ++node) {
      nodes_.emplace_back(world_, database, oracle_, node);
    }
    for (int worker = 0, count = world.pick({2, 3, 4}); worker < count; ++worker) {
      if (world.has_agents) {
        agents_.emplace_back(world_, nodes_, worker);
      } else {
        workers_.emplace_back(world_, nodes_, oracle_, supply_, worker);
      }
    }
  }

  void play() {
    world_.after(0s, [this] {
      for (Node& node : nodes_) {
        node.process.start();
      }
      nodes_.front().add_tasks();
    });
    world_.after(100ms, [this] { begin_storm(); });
    watch();
    world_.run();
    oracle_.check_updates();
  }

 private:
  void watch() {
    world_.after(500ms, [this] {
      pool_watch_.look(std::ranges::any_of(nodes_, &Process::has_pool_waiter, &Node::process));
      for (const std::string_view task : tasks) {
        if (pool_watch_.is_blocked(task)) {
          oracle_.seen_blocked(std::string(task));
        }
      }
      watch();
      if (is_over()) {
        world_.stop();
      } else if (world_.now() > storm + longest_calm) {
        world_.breach("work_stalled", "the workers are not done, long after the last fault");
        world_.stop();
      }
    });
  }

  bool is_over() {
    const auto is_settled = [this](std::string_view task) {
      return oracle_.is_finished(std::string(task)) ||
             (world_.has_only_careless_runs && !world_.is_stormy && pool_watch_.is_blocked(task));
    };
    return std::ranges::all_of(workers_, &Worker::is_done) &&
           std::ranges::all_of(tasks, is_settled) &&
           std::ranges::none_of(nodes_, &Node::has_attempts) && oracle_.is_quiet();
  }

  Process& any_node() { return nodes_[world_.below(nodes_.size())].process; }

  void begin_storm() {
    world_.is_stormy = true;
    for (Worker& worker : workers_) {
      world_.after(world_.up_to(500ms), [&worker] { worker.begin_round(); });
    }
    for (Agent& agent : agents_) {
      world_.after(world_.up_to(500ms), [&agent] { agent.begin_round(); });
    }
    for (int faults = world_.pick({1, 4, 10}); faults > 0; --faults) {
      world_.after(world_.up_to(storm), [this] { strike(any_node()); });
    }
    if (world_.chance(25)) {
      world_.after(world_.up_to(storm),
                   [this] { cancel(any_node(), oracle_, world_.pick({tasks[0], tasks[1]})); });
    }
    world_.after(storm, [this] {
      world_.note("the storm is over");
      world_.is_stormy = false;
    });
    operate(world_.pick({1s, 4s, 20s}));
  }

  void strike(Process& node) {
    const Duration span = world_.up_to(world_.pick({2s, 25s}));
    switch (world_.below(world_.is_shared() ? 8 : 6)) {
      case 0:
        node.crash();
        break;
      case 1:
        node.crash_in_commit();
        break;
      case 2:
        node.pause(span);
        break;
      case 3:
        node.cut_off(span);
        break;
      case 4:
      case 5:
        node.fail_next_commit();
        break;
      case 6:
        world_.step_wall_clock(world_.pick({span, -span}));
        break;
      default:
        for (Node& each : nodes_) {
          each.process.cut_off(span);
        }
    }
  }

  void operate(Duration interval) {
    world_.after(interval, [this, interval] {
      // Just after a leap, a node can be taken for dead before its own clock stops it sending.
      if (!world_.is_shared() || world_.since_last_leap() >= silence_until_doubt) {
        reconcile(any_node(), world_, oracle_);
      }
      operate(world_.is_stormy ? interval : 2s);
    });
  }

  World& world_;
  Oracle oracle_;
  PoolWatch pool_watch_;
  Supply supply_;
  std::deque<Node> nodes_;
  std::deque<Worker> workers_;
  std::deque<Agent> agents_;
};

}  // namespace

Outcome run(std::uint64_t seed, Plant plant, const std::filesystem::path& folder,
            std::FILE* trace) {
  planted = plant;
  World world(seed, plant, trace);
  const Route& route = world.route;
  world.note("seed {}: nodes {}, ttl {}, wait {}, timeout {}, linger {}, settle {}, on_unknown {}",
             seed, world.nodes, format_duration(world.ttl), format_duration(route.wait),
             format_duration(route.timeout), format_duration(route.linger),
             route.settle == forever ? "never" : format_duration(route.settle),
             spell(route.on_unknown));
  if (world.is_shared()) {
    Server server(world);
    Follower follower(world, server);
    world.after(0s, [&] { follower.follow(); });
    Run(world, server).play();
    follower.check();
  } else {
    LoneDatabase database(world, folder);
    Run(world, database).play();
  }
  return world.outcome;
}

}  // namespace picket::simulation
