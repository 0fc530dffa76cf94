#include "tests/simulation/node.hpp"

#include <nlohmann/json.hpp>

#include "policy/base/spelling.hpp"
#include "proxy/ledger/commands/attempts.hpp"
#include "proxy/ledger/commands/claims.hpp"
#include "proxy/ledger/commands/reruns.hpp"
#include "tests/simulation/operator.hpp"

namespace picket::simulation {
namespace {

using ledger::TaskCard;

template <class T>
std::string_view word_for(const Checked<T>& answer) {
  return answer ? "ok" : info(answer.error().code).name;
}

}  // namespace

Node::Node(World& world, Database& database, Oracle& oracle, int number)
    : process(world, database, number, [this] { lose_attempts(); }),
      world_(world),
      oracle_(oracle) {}

void Node::add_tasks() {
  for (const std::string_view task : tasks) {
    const NewTask request{.caller = anyone,
                          .name = {std::string(task)},
                          .pool = std::string(pool),
                          .priority = task == tasks[1] ? 1 : 0,
                          .backoff = world_.backoff};
    process.ask(ledger::add_task, std::make_shared<NewTask>(request), 0s, nullptr, nullptr);
  }
}

void Node::receive(const Call& call, const Respond& respond) {
  if (!process.is_up()) {
    return;
  }
  const Respond soon = [this, respond](const Reply& reply) {
    if (process.is_up()) {
      process.later(1ms, [respond, reply] { respond(reply); });
    }
  };
  process.later(0s, [this, call, soon] {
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
  const auto decided = [this, call](const TaskCard& card, Time now) {
    if (!card.fence.as_task().is_finished()) {
      process.at_commit([this, call, now, task = card.fence] {
        world_.note("node {} grants {} to {} under {}", process.number, task.name.text, call.name,
                    number(task.token));
        oracle_.granted(call, task.name.text, number(task.token), now,
                        task.as_task().claim.expires_at);
      });
    }
  };
  oracle_.claim_arrives(call);
  process.ask(
      ledger::claim, std::make_shared<Claimant>(claimant), world_.route.wait, decided,
      [this, respond](const Checked<TaskCard>& card) {
        if (!card || card->fence.as_task().is_finished()) {
          const bool is_cancelled = card && card->fence.as_task().state == TaskState::cancelled;
          respond({is_cancelled ? "task_cancelled" : card ? "task_finished" : word_for(card)});
          return;
        }
        oracle_.claim_answered(number(card->fence.token));
        respond({"ok", card->fence.name.text, number(card->fence.token)});
      });
}

void Node::renew(const Call& call, const Respond& respond) {
  Renewal renewal{{anyone, {call.fence}, Token{call.token}}};
  if (world_.plant != Plant::no_hearing) {
    renewal.heard = call.heard;
  }
  process.ask(
      ledger::renew, std::make_shared<Renewal>(renewal), 0s,
      [this, call](const TaskCard&, Time now) { oracle_.may_have_renewed(call.token, now); },
      [respond](const Checked<TaskCard>& card) { respond({word_for(card)}); });
}

void Node::end_claim(const Call& call, const Respond& respond) {
  const bool completes = call.kind == Call::Kind::complete;
  const Ending ending{.holder = {anyone, {call.fence}, Token{call.token}},
                      .how = completes ? Lease::completed : Lease::released,
                      .error = completes ? "" : "try again",
                      .unless_in_doubt = completes && world_.plant != Plant::no_doubt_check};
  if (world_.has_agents && !completes) {
    process.ask(ledger::drop_unused_reads, std::make_shared<Holder>(ending.holder), 0s, nullptr,
                nullptr);
  }
  const auto decided = [this, call](const TaskCard& /*card*/, Time now) {
    process.at_commit([this, call, now] { oracle_.ended(call, now); });
  };
  process.ask(ledger::end_claim, std::make_shared<Ending>(ending), 0s, decided,
              [respond](const Checked<TaskCard>& card) { respond({word_for(card)}); });
}

void Node::admit(const Call& call, const Respond& respond) {
  const auto decided = [this, call](const Admission& admission, Time now) {
    if (admission.kind != Admission::Kind::replay) {
      process.at_commit([this, call, now] { oracle_.passed(call, now); });
    }
  };
  const auto petition = std::make_shared<Petition>(call, world_.route);
  if (petition->intent.step) {
    petition->applicant.spare_key = fmt::format("spare-{}", world_.below(1ULL << 60));
  }
  const auto then = [this, call, respond, petition](const Checked<Admission>& admission) {
    if (!admission) {
      refuse(call, admission.error(), respond);
    } else if (admission->kind == Admission::Kind::replay) {
      replay(call, *admission, respond);
    } else if (admission->kind == Admission::Kind::read) {
      call.kind == Call::Kind::consult ? consult(petition, respond) : read(call, respond);
    } else {
      const std::optional<Key>& key = admission->key ? admission->key : petition->intent.key;
      begin_attempt(
          std::make_shared<Flight>(Flight{call, admission->ticket, respond, key ? key->text : ""}));
    }
  };
  process.ask(ledger::request_admission, std::shared_ptr<Applicant>(petition, &petition->applicant),
              world_.route.wait, decided, then);
}

void Node::refuse(const Call& call, const Refusal& refusal, const Respond& respond) {
  Reply reply{info(refusal.code).name};
  if (refusal.code == Code::maybe_done) {
    world_.reach(Rare::maybe_done);
    for (const Json& write : refusal.members->at("operations")) {
      reply.writes.emplace(parse_operation_id(write.at("id").get<std::string>()).value(),
                           write.at("path").get<std::string>());
    }
  } else if (refusal.code == Code::response_gone && call.kind == Call::Kind::effect) {
    reply.writes.emplace(refusal.operation, call.name);
  } else if (refusal.code == Code::response_gone) {
    oracle_.acknowledged(call);
    reply.word = "ok";
  }
  respond(reply);
}

void Node::replay(const Call& call, const Admission& admission, const Respond& respond) {
  const std::string& body = admission.response->body;
  if (call.kind == Call::Kind::consult) {
    world_.reach(Rare::recorded_read);
    respond({.word = "ok", .words = body});
    return;
  }
  if (admission.is_reworded ? effect_in(body) != effect_in(call.name) : body != call.name) {
    world_.breach("false_answer", call.name + " got another write's answer");
  }
  world_.reach(admission.is_reworded ? Rare::reworded_replay : Rare::replay);
  Call answered = call;
  answered.name = body;
  oracle_.acknowledged(answered);
  respond({"ok"});
}

/// The model never says the same twice.
void Node::consult(const std::shared_ptr<Petition>& petition, const Respond& respond) {
  process.later(world_.latency(), [this, petition, respond] {
    const std::string words = fmt::format("model-{}", world_.below(1ULL << 60));
    const AnsweredRead answer{petition->intent, world_.route.keep_response, response_to(words)};
    process.ask(ledger::record_read, std::make_shared<AnsweredRead>(answer), 0s, nullptr,
                [petition, respond, words](const Checked<Done>& recorded) {
                  respond({.word = word_for(recorded), .words = words});
                });
  });
}

void Node::read(const Call& call, const Respond& respond) {
  process.later(1ms, [this, call, respond] {
    world_.send([this, call, respond] { respond({.word = "ok", .updates = oracle_.read(call)}); });
  });
}

void Node::begin_attempt(const std::shared_ptr<Flight>& flight) {
  world_.note("node {} admits {} under {} as {}", process.number, flight->call.name,
              flight->call.token, to_string(flight->ticket.operation));
  flights_.push_back(flight);
  if (world_.is_shared()) {
    flight->doubted_at = process.turn_began() + silence_until_death - heartbeat_interval;
  }
  if (world_.mishap() && world_.chance(30)) {
    process.pause(world_.up_to(world_.is_shared() ? 45s : 10s));  // at the worst moment
  }
  process.later(world_.latency(), [this, flight] {
    if (world_.mishap()) {
      end_attempt(flight, State::not_applied);  // the connection is refused
    } else if (process.may_send(flight->ticket) || world_.plant == Plant::no_heartbeat_check) {
      send(flight);
    } else {
      world_.reach(Rare::send_withheld);
      end_attempt(flight, State::not_applied);
    }
  });
}

void Node::send(const std::shared_ptr<Flight>& flight) {
  world_.note("node {} sends {}", process.number, flight->call.name);
  oracle_.depart(flight->call);
  world_.after(world_.latency(), [this, flight] {
    if (world_.mishap()) {
      oracle_.vanish(flight->call);
      return;
    }
    const State state = oracle_.land(*flight);
    world_.send([this, flight, state] {
      if (std::ranges::count(flights_, flight) != 0) {
        process.later(0s, [this, flight, state] { end_attempt(flight, state); });
      }
    });
  });
  process.later(world_.route.timeout, [this, flight] {
    if (!flight->is_over) {
      flight->has_timed_out = true;
      process.ask(ledger::report_overdue, std::make_shared<Ticket>(flight->ticket), 0s, nullptr,
                  [flight](const Checked<Done>&) { flight->respond({"outcome_unknown"}); });
    }
  });
  if (world_.mishap()) {
    process.later(world_.up_to(world_.pick({50ms, 2000ms})), [this, flight] {
      doubt(*flight);
      abandon(process, flight->ticket);
    });
  }
  const bool breaks_off = world_.mishap();
  process.later(breaks_off ? world_.up_to(30ms) : world_.route.timeout + world_.route.linger,
                [this, flight] { end_attempt(flight, State::unknown); });
}

void Node::end_attempt(const std::shared_ptr<Flight>& flight, State state) {
  if (std::exchange(flight->is_over, true)) {
    return;
  }
  world_.note("node {} reports {} as {}", process.number, flight->call.name, spell(state));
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
  process.ask(ledger::report, std::make_shared<Report>(report), 0s, nullptr,
              [this, flight, state](const Checked<Done>& recorded) {
                if (!recorded) {
                  if (world_.plant != Plant::no_second_report) {
                    process.later(250ms, [this, flight, state] { record(flight, state); });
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

void Node::lose_attempts() {
  for (const auto& flight : std::exchange(flights_, {})) {
    doubt(*flight);
  }
}

}  // namespace picket::simulation
