// Chance, the clocks and the network, and the messages that travel on it.
#pragma once

#include <fmt/core.h>

#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "policy/routing/route.hpp"
#include "tests/simulation/agenda.hpp"
#include "tests/simulation/run.hpp"
#include "tests/support/writes.hpp"

namespace picket::simulation {

using namespace std::chrono_literals;

/// The updates that an object at the upstream holds. Each fence guards one object.
using Updates = std::vector<int>;

/// What a worker asks of a node.
struct Call {
  enum class Kind : std::uint8_t {
    claim,
    renew,
    release,
    complete,
    read,
    update,
    charge,
    consult,  // an agent asks its model for the words of an effect
    effect,
  };

  Kind kind{};
  std::string fence;  // empty in a claim on the pool
  std::int64_t token = 0;
  std::string name;  // tells a write or a claim from all others but its retries
  bool has_key = false;
  Updates updates;  // what an update stores; the last is its own

  // These are an agent's.
  std::string step;
  std::string fresh_key;
  std::vector<OperationId> heard;

  bool is_write() const { return kind != Kind::read && kind != Kind::consult; }
};

constexpr auto spellings(Call::Kind /*tag*/) {
  return std::to_array<std::string_view>(
      {"claim", "renew", "release", "complete", "read", "update", "charge", "consult", "effect"});
}

struct Reply {
  std::string_view word;  // "ok", a refusal's code, or what else went wrong
  std::string fence;      // these two are a claim's
  std::int64_t token = 0;
  Updates updates;                            // a read's
  std::string words;                          // a model's
  std::map<OperationId, std::string> writes;  // that a refusal is about, with their names
};

using Respond = std::function<void(const Reply&)>;

/// The second is younger, but has the higher priority.
inline constexpr std::array<std::string_view, 2> tasks{"task/a", "task/b"};
inline constexpr std::string_view pool = "pool";
inline constexpr std::string_view outside_fence = "lock";

/// Something that an agent's task is to bring about once.
struct Effect {
  std::string_view name;
  std::string_view step;

  std::string of(std::string_view task) const { return fmt::format("{}/{}", task, name); }
};

/// A reworded write of this step is replayed, and one of any other is refused.
inline constexpr std::string_view single_step = "pay";
inline constexpr std::array<Effect, 3> effects{
    {{"greeting", "post"}, {"report", "post"}, {"payment", single_step}}};

/// The name of an agent's write is its effect, '#' and its words.
inline std::string effect_in(const std::string& name) { return name.substr(0, name.find('#')); }

class World : public Agenda {
 public:
  World(std::uint64_t seed, Plant planted, std::FILE* trace)
      : plant(planted), random_(seed), trace_(trace) {
    nodes = plant == Plant::no_sync ? 1 : needs_cluster(plant) ? pick({2, 3}) : pick({1, 1, 2, 3});
    distance_ = pick({2ms, 10ms, 30ms});
    is_bursty_ = chance(50);
    is_pool_only = chance(30);
    has_fixed_step = is_pool_only && chance(50);
    backoff = pick({0ms, 0ms, 100ms, 500ms});
    trouble_ = pick({2, 6, 15});
    ttl = pick({1s, 3s, 8s});
    route.wait = pick({1s, 5s, 20s});
    route.timeout = pick({1s, 4s});
    route.linger = pick({0s, 3s, 30s});
    route.settle = pick<Duration>({forever, forever, 2s, 8s});
    route.settle = has_fixed_step ? pick({500ms, 2000ms}) : route.settle;
    route.keep_response = pick<Duration>({3s, 24h, 24h});
    route.on_unknown = pick({OnUnknown::hold, OnUnknown::hold, OnUnknown::resend});
    has_agents = needs_agents(plant) || (plant == Plant::none && chance(25));
    has_only_careless_runs = has_agents && chance(25);
    ttl = has_agents ? pick({3s, 8s}) : ttl;
    // These two show only in rare races, so their seeds have what makes those likely.
    if (plant == Plant::early_tokens || plant == Plant::shared_report) {
      is_pool_only = plant == Plant::shared_report;
      has_fixed_step = false;
      backoff = {};
      is_bursty_ = true;
      distance_ = 30ms;
    }
  }

  // The standard fixes the generator's numbers, but not those of its distributions.
  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }
  bool chance(int percent) { return static_cast<int>(below(100)) < percent; }
  Duration up_to(Duration most) {
    return Duration(1 + below(static_cast<std::uint64_t>(most.count())));
  }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return std::data(choices)[below(choices.size())];
  }

  /// Whether something goes wrong here. In the calm nothing does.
  bool mishap() { return is_stormy && chance(trouble_); }

  /// In some storms messages arrive in bursts, so that the nodes often want the same rows at once.
  Duration latency() {
    constexpr Duration beat = 100ms;
    const Duration span = up_to(mishap() ? pick({1s, 5s, 20s}) : Duration(30));
    return is_stormy && is_bursty_ ? span + beat - (now() + span) % beat : span;
  }

  Duration time_to_server() {
    if (mishap() && chance(4)) {
      const Duration stall = up_to(pick({300ms, 2000ms, 8000ms}));
      disturb(stall);
      return stall;
    }
    return is_stormy ? up_to(distance_) : 0s;
  }
  Duration time_for_statement() { return is_stormy && chance(10) ? up_to(distance_) : 0s; }

  /// For so long, a fault may keep a node from its work.
  void disturb(Duration span) { disturbed_until_ = std::max(disturbed_until_, now() + span); }
  Duration disturbed_until() const { return disturbed_until_; }
  bool is_disturbed() const { return now() <= disturbed_until_; }

  /// A message arrives late, out of order, or never.
  void send(Action arrive) {
    if (!mishap() || chance(50)) {
      after(latency(), std::move(arrive));
    }
  }

  void step_wall_clock(Duration span) {
    note("the wall clock steps by {} ms", span.count());
    disturb(0s);
    wall_offset_ += span;
    if (span > 0s) {
      leaps_ += span;
      last_leap_ = now();
    }
  }
  Time wall_clock() const { return test::start_time + now() + wall_offset_; }
  Duration since_last_leap() const { return now() - last_leap_; }
  /// A clock that takes only the forward steps. No ledger's clock gains on it.
  Duration fastest_clock() const { return now() + leaps_; }

  template <class... Values>
  void note(fmt::format_string<const Values&...> format, const Values&... values) {
    if (trace_ != nullptr) {
      fmt::print(trace_, "{:4}.{:03}  {}\n", now().count() / 1000, now().count() % 1000,
                 fmt::format(format, values...));
    }
  }

  void reach(Rare state) { outcome.has_reached.at(static_cast<std::size_t>(state)) = true; }

  void breach(const std::string& check, const std::string& detail) {
    note("BREACH {}: {}", check, detail);
    outcome.breaches.try_emplace(check, detail);
  }

  bool is_shared() const { return nodes > 1; }

  const Plant plant;
  int nodes = 1;
  Route route;
  Duration ttl{};
  bool is_pool_only = false;    // no claim names its task
  bool has_fixed_step = false;  // each claim starts with the charge that its task has come to
  bool has_agents = false;      // in place of workers
  bool has_only_careless_runs = false;
  Duration backoff{};
  bool is_stormy = false;
  Outcome outcome;

 private:
  std::mt19937_64 random_;
  std::FILE* trace_;
  int trouble_ = 0;      // in percent
  Duration distance_{};  // the most from a node to a shared ledger, unless something goes wrong
  bool is_bursty_ = false;
  Duration disturbed_until_{};
  Duration wall_offset_{};
  Duration leaps_{};
  Duration last_leap_ = -1h;
};

}  // namespace picket::simulation
