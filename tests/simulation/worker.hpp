#pragma once

#include <deque>
#include <map>
#include <set>

#include "policy/base/spelling.hpp"
#include "tests/simulation/node.hpp"

namespace picket::simulation {

/// Counters that all workers draw from.
struct Supply {
  std::int64_t outside_token = 0;  // as a lock service gives them, but with no lock at all
  int update = 0;
  std::map<std::string, int> steps;  // by task: how many have been acknowledged
};

/// A client that works in rounds: get a token; charge under a key that other holders use too; read,
/// add an update and write back, perhaps again; end the claim. It never looks at its lease. It
/// retries what has a key, and after any other doubt gives its token up, as writes under one token
/// have no order.
class Worker {
 public:
  Worker(World& world, std::deque<Node>& nodes, Oracle& oracle, Supply& supply, int number)
      : world_(world), nodes_(nodes), oracle_(oracle), supply_(supply), number_(number) {}

  /// It has seen all tasks finished, and got an update past the outside fence in the calm.
  bool is_done() const { return finished_.size() == tasks.size() && has_used_fence_; }

  void begin_round() {
    if (is_done()) {
      return;
    }
    ++rounds_;
    for (const std::string_view task : tasks) {
      if (world_.is_pool_only && oracle_.is_finished(std::string(task))) {
        finished_.emplace(task);  // a pool does not say so
      }
    }
    if (number_ == 0 && rounds_ == 1) {
      work(std::string(outside_fence), 0);  // a client from before the fence
    } else if (finished_.size() == tasks.size() || (world_.is_stormy && world_.chance(40))) {
      work(std::string(outside_fence), ++supply_.outside_token);
    } else {
      const std::string_view task =
          world_.is_pool_only ? "" : world_.pick({tasks[0], tasks[1], std::string_view()});
      start({.kind = Call::Kind::claim,
             .fence = std::string(task),
             .name = fmt::format("claim-{}.{}", number_, rounds_),
             .has_key = true});
    }
  }

 private:
  static constexpr int most_tries = 5;

  bool holds_claim() const { return call_.fence != outside_fence; }

  std::string step_of(const std::string& task) {
    return fmt::format("{}/step-{}", task, supply_.steps[task]);
  }

  void work(const std::string& fence, std::int64_t token) {
    call_ = {.fence = fence, .token = token};
    if (holds_claim() && world_.has_fixed_step) {
      start({Call::Kind::charge, fence, token, step_of(fence), true});
      return;
    }
    if (holds_claim() && world_.is_stormy && world_.chance(25)) {
      rush();
      return;
    }
    if (world_.chance(50)) {
      next(Call::Kind::read);
      return;
    }
    const std::string key = fmt::format("{}/charge-{}", fence, world_.now() / 8s);
    start({Call::Kind::charge, fence, token, key, true});
  }

  /// Gives the claim up with two writes under way, so that their reports must end the drain.
  void rush() {
    const std::size_t first = world_.below(nodes_.size());
    for (const std::size_t node : {first, first + 1}) {
      const std::string name = fmt::format("rush-{}.{}.{}", number_, rounds_, node);
      ask(node, {Call::Kind::charge, call_.fence, call_.token, name}, [](const Reply&) {});
    }
    next(Call::Kind::release);
  }

  void next(Call::Kind kind) { start({kind, call_.fence, call_.token}); }

  void start(Call call) {
    call_ = std::move(call);
    tries_ = 0;
    world_.after(world_.latency(), [this] { attempt(); });
  }

  void attempt() {
    ++tries_;
    const int serial = ++serial_;
    const Respond hear = [this, serial](const Reply& reply) {
      if (serial == serial_) {
        ++serial_;
        world_.note("worker {} hears {}", number_, reply.word);
        reply.word == "ok" ? go_on(reply) : recover(reply.word);
      }
    };
    // In the calm it outwaits the node. A claim that is granted to nobody only doubles a backoff.
    world_.after(world_.is_stormy ? world_.pick({300ms, 2000ms, 6000ms}) : world_.route.wait + 6s,
                 [hear] { hear({"nothing"}); });
    const Respond respond = [this, hear](const Reply& reply) {
      world_.send([hear, reply] { hear(reply); });
    };

    // A claim is granted after the drain, so its holder may read from the upstream itself.
    if (call_.kind == Call::Kind::read &&
        (call_.token == 0 || (holds_claim() && world_.chance(50)))) {
      world_.note("worker {} reads {} at the upstream", number_, call_.fence);
      world_.send([this, call = call_, respond] {
        respond({.word = "ok", .updates = oracle_.read(call)});
      });
      return;
    }
    const std::size_t node = world_.below(nodes_.size());
    ask(node, call_, respond);
    if (call_.has_key && world_.is_stormy && world_.chance(15)) {
      ask(node + 1, call_, respond);  // a hedge
    }
  }

  void ask(std::size_t any_node, const Call& call, const Respond& respond) {
    const std::size_t node = any_node % nodes_.size();
    world_.note("worker {} asks node {}: {} {} under {} {}", number_, node, spell(call.kind),
                call.fence.empty() ? pool : call.fence, call.token, call.name);
    world_.send([this, node, call, respond] { nodes_[node].receive(call, respond); });
  }

  void go_on(const Reply& reply) {
    switch (call_.kind) {
      case Call::Kind::claim:
        work(reply.fence, reply.token);
        return;
      case Call::Kind::charge:
        supply_.steps[call_.fence] += call_.name == step_of(call_.fence) ? 1 : 0;
        [[fallthrough]];
      case Call::Kind::renew:
        next(Call::Kind::read);
        return;
      case Call::Kind::read:
        update(reply.updates);
        return;
      case Call::Kind::update:
        after_update();
        return;
      case Call::Kind::complete:
        finished_.insert(call_.fence);
        [[fallthrough]];
      default:
        rest();
    }
  }

  void update(Updates updates) {
    updates.push_back(++supply_.update);
    start({Call::Kind::update, call_.fence, call_.token, fmt::format("update-{}", updates.back()),
           world_.chance(80), updates});
  }

  void after_update() {
    if (world_.is_stormy && world_.chance(40)) {
      next(holds_claim() ? Call::Kind::renew : Call::Kind::read);
    } else if (holds_claim()) {
      next(world_.is_stormy && world_.chance(90) ? Call::Kind::release : Call::Kind::complete);
    } else {
      has_used_fence_ = !world_.is_stormy;
      rest();
    }
  }

  void recover(std::string_view word) {
    if (word == "task_finished") {
      finished_.insert(call_.fence);
    }
    if (word == "outcome_unknown" && call_.name == step_of(call_.fence)) {
      next(Call::Kind::release);
      return;
    }
    const bool is_final = word == "task_finished" || word == "task_cancelled" ||
                          word == "not_found" || word == "stale_token" || word == "lease_ended" ||
                          word == "token_required";
    if (!is_final && tries_ < most_tries && (call_.has_key || call_.kind != Call::Kind::update)) {
      world_.after(world_.up_to(500ms), [this] { attempt(); });
    } else {
      rest();
    }
  }

  void rest() {
    world_.after(world_.up_to(3s), [this] { begin_round(); });
  }

  World& world_;
  std::deque<Node>& nodes_;
  Oracle& oracle_;
  Supply& supply_;
  int number_;
  int rounds_ = 0;
  Call call_;
  int tries_ = 0;
  int serial_ = 0;  // only the latest try's first reply counts
  std::set<std::string> finished_;
  bool has_used_fence_ = false;
};

}  // namespace picket::simulation
