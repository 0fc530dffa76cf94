// The verbs of writes and of their probes.

#include <algorithm>
#include <utility>
#include <vector>

#include "policy/state/doubt.hpp"
#include "policy/state/fencing.hpp"
#include "policy/state/outcome.hpp"
#include "policy/state/resolution.hpp"
#include "policy/state/retention.hpp"
#include "tests/support/transcript_wording.hpp"

namespace picket::test::transcript {
namespace {

// Operations.

Neighbours neighbours_in(MemoryLedger& ledger, const ProbePlan& plan) {
  Neighbours neighbours{.lane = ledger.view(lane_of(plan)).holds};
  for (const Hold& hold : ledger.view(watch_of(plan)).holds) {
    neighbours.watchers.push_back(&ledger.operations.at(hold.operation));
  }
  return neighbours;
}

std::string words_for_admission(const Admission& admission, const MemoryLedger& ledger) {
  const std::string id = to_string(admission.ticket.operation);
  if (admission.kind == Admission::Kind::replay) {
    const Response& response = *ledger.responses.at(admission.ticket.operation);
    const bool is_reconciled = response.head.headers.has("Picket-Reconciled");
    return fmt::format("replays {}{} {}", is_reconciled ? "reconciled " : "", response.head.status,
                       cut(response.body, '\n').first);
  }
  if (admission.kind == Admission::Kind::probe) {
    return "probes " + id;
  }
  return (admission.needs_before ? "looks, then sends " : "sends ") + id;
}

/// write [key=] [fence=] [token=] [body=] [credential=] [url=] [may_probe=true]
/// `url` is that of its probe.
std::string write(Scene& scene, Words& words) {
  MemoryLedger& ledger = scene.ledger;
  Application application({.key = words.option("key").value_or(""),
                           .fence = words.option("fence").value_or(""),
                           .token = std::stoll(words.option("token").value_or("0")),
                           .body = words.option("body").value_or(""),
                           .credential = words.option("credential").value_or("")},
                          scene.route);
  application.caller = caller_of(scene, words);
  application.applicant.may_probe = words.option("may_probe") == "true";
  Neighbours neighbours;
  if (scene.route.probe) {
    ProbePlan& plan = application.intent.probe.emplace(scene.probe);
    plan.target = words.option("url").value_or("/orders/7");
    plan.url_hash = sha256(plan.target);
    neighbours = neighbours_in(ledger, plan);
  }
  std::vector<FenceView> fences;
  for (const Guard& guard : application.intent.guards) {
    fences.push_back(ledger.view(guard.fence));
  }
  const Operation* const earlier = ledger.latest_with(application.intent.key);
  return carry_out(
      scene, admit(application.applicant, earlier, fences, ledger.context, neighbours),
      [&](const Admission& admission) { return words_for_admission(admission, ledger); });
}

/// report OPERATION STATE: how its latest attempt ended. One that completed gave "201 made".
std::string report(Scene& scene, Words& words) {
  const Operation operation = next_operation(scene, words);
  Report ended{.ticket = {operation.id, operation.attempts.back().id},
               .state = word_of<State>(words.next()),
               .cause = "cut off"};
  if (ended.state == State::completed) {
    ended = {ended.ticket, ended.state, 201, "",
             std::make_shared<const Response>(make_response(201, "text/plain", "made"))};
  }
  scene.ledger.apply(close_attempt(operation, ended, scene.ledger.context.now));
  return "ok";
}

/// overdue OPERATION: the client of its latest attempt is told that the outcome is unknown.
std::string overdue(Scene& scene, Words& words) {
  const Operation operation = next_operation(scene, words);
  scene.ledger.apply(note_overdue(operation, {operation.id, operation.attempts.back().id}));
  return "ok";
}

/// lose ...: a `write` whose answer is lost. It gives the operation, which is now unknown.
std::string lose(Scene& scene, Words& words) {
  std::string result = write(scene, words);
  if (!result.starts_with("sends ")) {
    return result;
  }
  const std::string id(cut(result, ' ').second);
  Words ending{.plain = {id, "unknown"}};
  report(scene, ending);
  return id;
}

/// resolve OPERATION applied|not_applied [if_state=] [if_attempt=] [STATUS BODY]
std::string resolve(Scene& scene, Words& words) {
  const Operation operation = next_operation(scene, words);
  Verdict verdict{.caller = caller_of(scene, words),
                  .operation = operation.id,
                  .is_applied = words.next() == "applied",
                  .note = "seen"};
  if (const auto state = words.option("if_state")) {
    verdict.if_state = word_of<State>(*state);
  }
  if (const auto number = words.option("if_attempt")) {
    verdict.if_attempt = std::stoll(*number);
  }
  if (!words.plain.empty()) {
    verdict.response = std::make_shared<const Response>(must(next_answer(words)));
  }
  if (const auto refusal = check_visible(verdict.caller, operation.id, &operation)) {
    return words_for(*refusal);
  }
  const Operation* const latest = scene.ledger.latest_with(operation.key);
  return carry_out(scene, resolve_operation(verdict, operation, latest, scene.ledger.context.now));
}

/// operation OPERATION: its state, and those of its attempts.
std::string show_operation(Scene& scene, Words& words) {
  const Operation operation = next_operation(scene, words);
  std::string attempts;
  for (const Attempt& attempt : operation.attempts) {
    add_word(attempts, spell(attempt.state));
  }
  return fmt::format("{} ({})", spell(operation.state()), attempts);
}

// Probes.

/// before OPERATION ANSWER: what its probe's URL showed just before it was sent.
std::string before(Scene& scene, Words& words) {
  const Operation operation = next_operation(scene, words);
  scene.ledger.apply(note_before(operation, observe(scene.route, next_answer(words))));
  return "ok";
}

/// begin_probe OPERATION
std::string start_probe(Scene& scene, Words& words) {
  const Operation operation = next_operation(scene, words);
  if (!can_probe(operation)) {
    const std::string why = operation.probe ? operation.probe->spoiled : "";
    return why.empty() ? "no probe" : "spoiled: " + why;
  }
  const Time now = scene.ledger.context.now;
  scene.probes_under_way[operation.id] = {.ticket = {operation.id, operation.attempts.back().id},
                                          .began_at = now};
  scene.ledger.apply(begin_probe(operation, now));
  return "ok";
}

/// end_probe OPERATION ANSWER: what the answer shows, and the operation's state after it.
std::string finish_probe(Scene& scene, Words& words) {
  const Operation operation = next_operation(scene, words);
  const Result<Response> answer = next_answer(words);
  ProbeResult result = scene.probes_under_way.at(operation.id);
  weigh(scene.route, known(operation.probe), answer, result);
  scene.ledger.apply(end_probe(operation, result, scene.ledger.context.now));
  return fmt::format("{}, so {}", spell(result.evidence.proof),
                     spell(scene.ledger.operations.at(operation.id).state()));
}

/// probe OPERATION ANSWER: both of those at once.
std::string probe(Scene& scene, Words& words) {
  Words beginning{.plain = {words.plain.at(0)}};
  if (std::string result = start_probe(scene, beginning); result != "ok") {
    words = {};
    return result;
  }
  return finish_probe(scene, words);
}

/// due OPERATION: when the background next probes it.
std::string due(Scene& scene, Words& words) {
  const Time at = probe_due_at(next_operation(scene, words));
  const Time now = scene.ledger.context.now;
  if (at == never) {
    return "never";
  }
  return at <= now ? "now" : "in " + format_duration(at - now);
}

}  // namespace

const std::map<std::string_view, Verb>& operation_verbs() {
  static const std::map<std::string_view, Verb> table{
      {"overdue", overdue},
      {"write", write},
      {"report", report},
      {"lose", lose},
      {"resolve", resolve},
      {"operation", show_operation},
      {"before", before},
      {"begin_probe", start_probe},
      {"end_probe", finish_probe},
      {"probe", probe},
      {"due", due},
  };
  return table;
}

}  // namespace picket::test::transcript
