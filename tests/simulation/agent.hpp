#pragma once

#include <deque>
#include <set>

#include "policy/base/spelling.hpp"
#include "tests/simulation/node.hpp"

namespace picket::simulation {

/// A worker that starts each claim of a task from the top, in new words and with new keys, as a
/// model does. A careful run reads what a refusal lists. A careless one talks past each doubt, and
/// tries to complete its task all the same, as `picket run` would.
class Agent {
 public:
  Agent(World& world, std::deque<Node>& nodes, int number)
      : world_(world), nodes_(nodes), number_(number) {}

  void begin_round() {
    start({.kind = Call::Kind::claim, .name = new_name("claim"), .has_key = true});
  }

 private:
  static constexpr int most_tries = 4;

  std::string new_name(std::string_view kind) {
    return fmt::format("{}-{}.{}", kind, number_, ++names_);
  }

  void begin_run(const Reply& claim) {
    task_ = claim.fence;
    token_ = claim.token;
    is_careful_ = !world_.has_only_careless_runs && (!world_.is_stormy || world_.chance(60));
    has_model_ = world_.chance(50);
    has_keys_ = world_.chance(50);
    passed_.clear();
    next_effect();
  }

  void next_effect() {
    const auto* const next = std::ranges::find_if(
        effects, [this](const Effect& effect) { return !passed_.contains(effect.of(task_)); });
    if (world_.is_stormy && world_.chance(next == effects.end() ? 80 : 15)) {
      fail();
    } else if (next == effects.end()) {
      start({Call::Kind::complete, task_, token_});
    } else {
      effect_ = *next;
      has_model_ ? start({Call::Kind::consult, task_, token_, effect_.of(task_)})
                 : write(new_name("words"));
    }
  }

  void write(const std::string& words) {
    start({.kind = Call::Kind::effect,
           .fence = task_,
           .token = token_,
           .name = effect_.of(task_) + '#' + words,
           .step = std::string(effect_.step),
           .fresh_key = has_keys_ ? new_name("key") : ""});
  }

  /// It is killed, or ends with an error.
  void fail() { world_.chance(50) ? rest() : start({Call::Kind::release, task_, token_}); }

  void rest() {
    world_.after(world_.up_to(2s), [this] { begin_round(); });
  }

  void start(Call call) {
    call_ = std::move(call);
    tries_ = 0;
    has_stray_try_ = false;
    world_.after(world_.latency(), [this] { attempt(); });
  }

  void attempt() {
    ++tries_;
    const Respond hear = [this, serial = ++serial_](const Reply& reply) {
      if (serial == serial_) {
        ++serial_;
        world_.note("agent {} hears {}", number_, reply.word);
        reply.word == "ok" ? go_on(reply) : recover(reply);
      }
    };
    world_.after(world_.is_stormy ? world_.pick({2s, 6s}) : world_.route.wait + 6s,
                 [hear] { hear({"nothing"}); });
    const std::size_t node = world_.below(nodes_.size());
    world_.note("agent {} asks node {}: {} {} under {} {}", number_, node, spell(call_.kind),
                call_.fence, call_.token, call_.name);
    world_.send([this, node, call = call_, hear] {
      nodes_[node].receive(
          call, [this, hear](const Reply& reply) { world_.send([hear, reply] { hear(reply); }); });
    });
  }

  void go_on(const Reply& reply) {
    if (call_.kind == Call::Kind::claim) {
      begin_run(reply);
    } else if (call_.kind == Call::Kind::consult) {
      write(reply.words);
    } else if (call_.kind == Call::Kind::effect) {
      pass_effect();
    } else if (call_.kind == Call::Kind::renew) {
      next_effect();
    } else {
      rest();
    }
  }

  void pass_effect() {
    passed_.insert(effect_.of(task_));
    next_effect();
  }

  void recover(const Reply& reply) {
    const std::string_view word = reply.word;
    has_stray_try_ = has_stray_try_ || word == "nothing";
    if (word == "maybe_done" || word == "response_gone" || word == "outcome_unknown") {
      meet_doubt(reply);
    } else if (word == "conflict") {
      world_.reach(Rare::doubtful_completion);
      start({Call::Kind::release, task_, token_});
    } else if (word == "stale_token" || word == "lease_ended" || tries_ == most_tries) {
      rest();
    } else {
      world_.after(world_.up_to(500ms), [this] { attempt(); });
    }
  }

  void meet_doubt(const Reply& reply) {
    if (has_stray_try_) {
      fail();  // that try may yet arrive, and nothing could tell it from a further write
    } else if (reply.word == "outcome_unknown" && world_.chance(50)) {
      world_.after(world_.up_to(3s), [this] { write(new_name("words")); });
    } else if (!is_careful_) {
      pass_effect();
    } else if (reply.word == "outcome_unknown") {
      start({Call::Kind::release, task_, token_});
    } else {
      Call renewal{Call::Kind::renew, task_, token_};
      for (const auto& [operation, name] : reply.writes) {
        renewal.heard.push_back(operation);
        passed_.insert(effect_in(name));
      }
      start(renewal);
    }
  }

  World& world_;
  std::deque<Node>& nodes_;
  int number_;
  int names_ = 0;

  std::string task_;
  std::int64_t token_ = 0;
  bool is_careful_ = false;
  bool has_model_ = false;  // whose words are recorded
  bool has_keys_ = false;
  std::set<std::string> passed_;  // the effects that this run takes for done
  Effect effect_;

  Call call_;
  int tries_ = 0;
  int serial_ = 0;  // only the latest try's first reply counts
  bool has_stray_try_ = false;
};

}  // namespace picket::simulation
