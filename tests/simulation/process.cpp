#include "tests/simulation/process.hpp"

namespace picket::simulation {

Process::Process(World& world, Database& database, int its_number, Action on_crash)
    : number(its_number), world_(world), link_(database.connect()), on_crash_(std::move(on_crash)) {
  if (ledger::Cluster* const cluster = link_->cluster()) {
    cluster->listen([this](const std::vector<Topic>& topics) { hear(topics); });
  }
}

void Process::start() try {
  world_.note("node {} starts", number);
  link_->attach();
  engine_ = std::make_unique<ledger::Engine>(*link_, ledger::Limits{},
                                             [this](const std::string& line) { log(line); });
  is_up_ = true;
  plan_turn(1ms);
} catch (const ledger::StoreError& error) {
  log(std::string("cannot start: ") + error.what());
  link_->detach();
  bury();
}

void Process::log(const std::string& line) {
  world_.note("node {}: {}", number, line);
  world_.disturb(0s);
  const bool has_lost_power = !world_.is_shared() && link_->has_crashed();
  if (line.find(Link::simulated) == std::string::npos && line != "the ledger is back" &&
      !has_lost_power) {
    world_.breach("ledger_broke", line);
  }
}

void Process::crash() {
  if (!std::exchange(is_up_, false)) {
    return;
  }
  world_.note("node {} crashes", number);
  ++life_;
  on_crash_();
  link_->detach();
  if (!is_in_turn_) {  // else the turn must first find its link gone
    bury();
  }
}

void Process::bury() {
  engine_.reset();
  errands_.clear();
  arrivals_.clear();
  heard_.clear();
  next_turn_ = forever;
  link_->paused_until = {};
  const Duration span = world_.up_to(world_.pick({1s, 5s}));
  world_.disturb(span);
  world_.after(span, [this] { start(); });
}

void Process::pause(Duration span) {
  world_.note("node {} pauses for {} ms", number, span.count());
  world_.disturb(span);
  link_->paused_until = std::max(link_->paused_until, world_.now() + span);
}

void Process::cut_off(Duration span) {
  world_.note("node {} loses the ledger for {} ms", number, span.count());
  world_.disturb(span);
  link_->cut_until = world_.now() + span;
}

bool Process::has_pool_waiter() const {
  return std::ranges::any_of(errands_, &Errand::waits_at_pool);
}

void Process::later(Duration span, Action action) {
  world_.after(span, [this, life = life_, action = std::move(action)] {
    if (life != life_) {
      return;
    }
    if (world_.now() < link_->paused_until) {
      later(link_->paused_until - world_.now() + world_.up_to(20ms), action);
    } else {
      action();
    }
  });
}

void Process::hear(const std::vector<Topic>& topics) {
  if (is_in_turn_) {
    heard_.insert(heard_.end(), topics.begin(), topics.end());
  } else if (is_up_ && engine_->hear(topics)) {
    plan_turn(1ms);
  }
}

void Process::plan_turn(Duration span) {
  const Duration due = world_.now() + std::max(span, Duration(1));
  if (due < next_turn_ && !is_in_turn_) {
    next_turn_ = due;
    later(due - world_.now(), [this, due] {
      if (next_turn_ == due) {
        turn();
      }
    });
  }
}

void Process::turn() {
  next_turn_ = forever;
  turn_began_ = world_.fastest_clock();
  is_in_turn_ = true;
  const ledger::Engine::Turn done = engine_->turn(std::exchange(arrivals_, {}), world_.now());
  is_in_turn_ = false;
  if (!is_up_) {
    bury();
    return;
  }
  for (const ledger::Question* const question : done.answered) {
    const auto errand = std::ranges::find(errands_, question, &std::unique_ptr<Errand>::get);
    (*errand)->hand_back();
    errands_.erase(errand);
  }
  if (link_->has_crashed()) {
    world_.reach(Rare::cut_commit);
    crash();
  } else {
    hear(std::exchange(heard_, {}));
    plan_turn(arrivals_.empty() ? done.rest : 1ms);
  }
}

}  // namespace picket::simulation
