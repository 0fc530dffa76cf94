#include "tests/simulation/node.hpp"

#include "policy/base/spelling.hpp"
#include "proxy/ledger/commands/attempts.hpp"
#include "proxy/ledger/commands/claims.hpp"
#include "tests/simulation/commands.hpp"

namespace picket::simulation {
namespace {

using ledger::TaskCard;

template <class T>
std::string_view word_for(const Checked<T>& answer) {
  return answer ? "ok" : info(answer.error().code).name;
}

template <class T>
bool may_have_worked(const Checked<T>& answer) {
  return answer || answer.error().code == Code::ledger_unavailable;
}

}  // namespace

Node::Node(World& world, Database& database, Oracle& oracle)
    : world_(world), database_(database), oracle_(oracle) {
  database_.listeners.emplace_back([this](const std::vector<Topic>& topics) {
    if (engine_ && world_.now() >= paused_until_ && engine_->hear(topics)) {
      plan_turn(1ms);
    }
  });
}

void Node::start() try {
  world_.note("node {} starts", number_);
  link_ = std::make_unique<Link>(world_, database_, number_, faults_);
  engine_ = std::make_unique<ledger::Engine>(*link_, ledger::Limits{},
                                             [this](const std::string& line) { log(line); });
  plan_turn(1ms);
} catch (const ledger::StoreError& error) {
  log(std::string("cannot start: ") + error.what());
  if (!world_.is_shared()) {
    database_.crash();
  }
  world_.after(1s, [this] { start(); });
}

void Node::log(const std::string& line) {
  world_.note("node {}: {}", number_, line);
  if (line.find(Link::simulated) == std::string::npos && line != "the ledger is back" &&
      !database_.disk.is_off()) {
    world_.breach("ledger_broke", line);
  }
}

void Node::crash() {
  if (!engine_) {
    return;
  }
  world_.note("node {} crashes", number_);
  ++life_;
  engine_.reset();
  errands_.clear();
  arrivals_.clear();
  for (const auto& flight : std::exchange(flights_, {})) {
    doubt(*flight);
  }
  next_turn_ = forever;
  paused_until_ = {};
  dies_with_commit_ = false;
  if (!world_.is_shared()) {
    database_.crash();
    // A lone node reads the wall clock only as it starts.
    if (world_.chance(30)) {
      world_.step_wall_clock(world_.up_to(40s) - 20s);
    }
  }
  world_.after(world_.up_to(world_.pick({1s, 5s})), [this] { start(); });
}

void Node::crash_in_commit() {
  if (world_.is_shared()) {
    faults_.fails_next_commit = dies_with_commit_ = true;
  } else {
    database_.disk.plan(test::Disk::Fault::power_cut, static_cast<std::int64_t>(world_.below(30)));
  }
}

void Node::pause(Duration span) {
  world_.note("node {} pauses for {} ms", number_, span.count());
  paused_until_ = std::max(paused_until_, world_.now() + span);
}

void Node::cut_off(Duration span) {
  world_.note("node {} loses the ledger for {} ms", number_, span.count());
  faults_.cut_until = world_.now() + span;
}

Action Node::in_this_life(Action action) {
  return [this, life = life_, action = std::move(action)] {
    if (life != life_) {
      return;
    }
    if (world_.now() < paused_until_) {
      later(paused_until_ - world_.now() + world_.up_to(20ms), action);
    } else {
      action();
    }
  };
}

void Node::plan_turn(Duration span) {
  const Duration due = world_.now() + std::max(span, Duration(1));
  if (due < next_turn_) {
    next_turn_ = due;
    later(due - world_.now(), [this, due] {
      if (next_turn_ == due) {
        turn();
      }
    });
  }
}

void Node::turn() {
  next_turn_ = forever;
  const ledger::Engine::Turn done = engine_->turn(std::exchange(arrivals_, {}), world_.now());
  for (const ledger::Question* const question : done.answered) {
    errands_.extract(question).mapped().hand_back();
  }
  if (database_.disk.is_off() || (dies_with_commit_ && !engine_->is_working())) {
    world_.reach(Rare::cut_commit);
    crash();
  } else {
    plan_turn(done.rest);
  }
}

/// `then` runs right after the commit. It tells the oracle at once, and does all else `later`.
template <class Kind, class Then>
void Node::ask(Kind kind, std::shared_ptr<typename Kind::Request> request, Duration patience,
               Then then) {
  auto* const question = new Watched<Kind>(world_, kind, *request, patience);
  errands_[question] = {std::unique_ptr<ledger::Question>(question),
                        [question, request, then] { then(question->take_answer()); }};
  arrivals_.push_back(question);
  plan_turn(world_.up_to(world_.pick({2ms, 40ms})));
}

void Node::add_tasks() {
  for (const std::string_view task : tasks) {
    const NewTask request{anyone, {std::string(task)}, std::string(pool)};
    ask(ledger::add_task, std::make_shared<NewTask>(request), 0s, [](const auto&) {});
  }
}

void Node::reconcile() {
  if (engine_) {
    later(0s, [this] {
      ask(ledger::Chore<Done, Inquiry>{resolve_truthfully},
          std::make_shared<Inquiry>(Inquiry{world_, oracle_}), 0s, [](const auto&) {});
    });
  }
}

void Node::receive(const Call& call, const Respond& respond) {
  if (!engine_) {
    return;
  }
  const Respond soon = [this, respond, life = life_](const Reply& reply) {
    if (life == life_) {
      later(1ms, [respond, reply] { respond(reply); });
    }
  };
  later(0s, [this, call, soon] {
    if (call.kind == Call::Kind::claim) {
      claim(call, soon);
    } else if (call.kind == Call::Kind::renew) {
      renew(call, soon);
    } else if (call.kind == Call::Kind::release || call.kind == Call::Kind::complete) {
      end_claim(call, soon);
    } else {
      admit(call, soon);
    }
  });
}

void Node::claim(const Call& call, const Respond& respond) {
  const Claimant claimant{
      .caller = anyone,
      .task = call.fence.empty() ? std::nullopt : std::optional(FenceName{call.fence}),
      .pool = std::string(call.fence.empty() ? pool : ""),
      .owner = call.name,
      .ttl = world_.ttl,
      .key = Key{call.name}};
  ask(ledger::claim, std::make_shared<Claimant>(claimant), world_.route.wait,
      [this, call, respond](const Checked<TaskCard>& card) {
        if (card) {
          const Fence& task = card->fence;
          world_.note("node {} grants {} to {} under {}", number_, task.name.text, call.name,
                      number(task.token));
          oracle_.granted(call, task.name.text, number(task.token),
                          task.as_task().claim.expires_at);
          respond({"ok", task.name.text, number(task.token)});
          return;
        }
        if (may_have_worked(card)) {
          oracle_.may_have_granted(call);
        }
        respond({word_for(card)});
      });
}

void Node::renew(const Call& call, const Respond& respond) {
  const Renewal renewal{{anyone, {call.fence}, Token{call.token}}};
  ask(ledger::renew, std::make_shared<Renewal>(renewal), 0s,
      [this, call, respond](const Checked<TaskCard>& card) {
        if (may_have_worked(card)) {
          oracle_.may_have_renewed(call.token, database_.clock);
        }
        respond({word_for(card)});
      });
}

void Node::end_claim(const Call& call, const Respond& respond) {
  const Ending ending{{anyone, {call.fence}, Token{call.token}},
                      call.kind == Call::Kind::complete ? Lease::completed : Lease::released};
  ask(ledger::end_claim, std::make_shared<Ending>(ending), 0s,
      [this, call, respond](const Checked<TaskCard>& card) {
        if (card) {
          oracle_.ended(call);
        }
        respond({word_for(card)});
      });
}

void Node::admit(const Call& call, const Respond& respond) {
  const auto petition = std::make_shared<Petition>(call, world_.route);
  ask(ledger::request_admission, std::shared_ptr<Applicant>(petition, &petition->applicant),
      world_.route.wait, [this, call, respond](const Checked<Admission>& admission) {
        if (!admission && admission.error().code != Code::response_gone) {
          respond({word_for(admission)});
        } else if (!admission || admission->kind == Admission::Kind::replay) {
          if (admission && admission->response->body != call.name) {
            world_.breach("false_answer", call.name + " got another write's answer");
          }
          world_.reach(Rare::replay);
          oracle_.acknowledged(call);
          respond({"ok"});
        } else if (admission->kind == Admission::Kind::read) {
          oracle_.passed(call, database_.clock);
          read(call, respond);
        } else {
          oracle_.passed(call, database_.clock);
          begin_attempt(std::make_shared<Flight>(Flight{call, admission->ticket, respond}));
        }
      });
}

void Node::read(const Call& call, const Respond& respond) {
  later(1ms, [this, call, respond] {
    world_.send([this, call, respond] { respond({.word = "ok", .updates = oracle_.read(call)}); });
  });
}

void Node::begin_attempt(const std::shared_ptr<Flight>& flight) {
  world_.note("node {} admits {} under {} as {}", number_, flight->call.name, flight->call.token,
              to_string(flight->ticket.operation));
  flights_.push_back(flight);
  if (world_.is_shared()) {
    flight->doubted_at = world_.fastest_clock() + silence_until_death - heartbeat_interval;
  }
  if (world_.mishap() && world_.chance(30)) {
    pause(world_.up_to(world_.is_shared() ? 45s : 10s));  // at the worst moment
  }
  later(world_.latency(), [this, flight] {
    if (world_.mishap()) {
      end_attempt(flight, State::not_applied);  // the connection is refused
    } else if (engine_->may_send(flight->ticket, world_.now()) ||
               world_.plant == Plant::no_heartbeat_check) {
      send(flight);
    } else {
      world_.reach(Rare::send_withheld);
      end_attempt(flight, State::not_applied);
    }
  });
}

void Node::send(const std::shared_ptr<Flight>& flight) {
  world_.note("node {} sends {}", number_, flight->call.name);
  oracle_.depart(flight->call);
  world_.after(world_.latency(), [this, flight] {
    if (world_.mishap()) {
      oracle_.vanish(flight->call);
      return;
    }
    const State state = oracle_.land(*flight);
    world_.send([this, flight, state] {
      if (std::ranges::count(flights_, flight) != 0) {
        later(0s, [this, flight, state] { end_attempt(flight, state); });
      }
    });
  });
  later(world_.route.timeout, [flight] {
    if (!flight->is_over) {
      flight->has_timed_out = true;
      flight->respond({"outcome_unknown"});
    }
  });
  const bool breaks_off = world_.mishap();
  later(breaks_off ? world_.up_to(30ms) : world_.route.timeout + world_.route.linger,
        [this, flight] { end_attempt(flight, State::unknown); });
}

void Node::end_attempt(const std::shared_ptr<Flight>& flight, State state) {
  if (std::exchange(flight->is_over, true)) {
    return;
  }
  world_.note("node {} reports {} as {}", number_, flight->call.name, spell(state));
  std::erase(flights_, flight);
  if (state == State::unknown) {
    doubt(*flight);
  } else if (flight->has_timed_out) {
    world_.reach(Rare::lingering_answer);
  }
  record(flight, state);
}

void Node::record(const std::shared_ptr<Flight>& flight, State state) {
  const bool is_done = state == State::completed;
  const Report report{flight->ticket, state, is_done ? 201U : 0U, is_done ? "" : "no clear answer",
                      is_done ? response_to(flight->call.name) : nullptr};
  ask(ledger::report, std::make_shared<Report>(report), 0s,
      [this, flight, state](const Checked<Done>& recorded) {
        if (!recorded) {
          if (world_.plant != Plant::no_second_report) {
            later(250ms, [this, flight, state] { record(flight, state); });
          }
        } else if (state == State::completed) {
          oracle_.acknowledged(flight->call);
          flight->respond({"ok"});
        } else {
          flight->respond({state == State::unknown ? "outcome_unknown" : "not_applied"});
        }
      });
}

void Node::doubt(Flight& flight) const {
  flight.doubted_at = std::min(flight.doubted_at, world_.fastest_clock());
}

}  // namespace picket::simulation
