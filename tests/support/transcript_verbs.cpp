// The verbs of transcripts. To add one, write a function, and give it a row in the table at the
// end.

#include "tests/support/transcript_verbs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>
#include <variant>
#include <vector>

#include "policy/base/spelling.hpp"
#include "policy/base/text.hpp"
#include "policy/base/units.hpp"
#include "policy/state/fencing.hpp"
#include "policy/state/outcome.hpp"
#include "policy/state/reads.hpp"
#include "policy/state/resolution.hpp"
#include "policy/state/restore.hpp"
#include "policy/state/retention.hpp"
#include "policy/state/tasks.hpp"
#include "tests/support/results.hpp"
#include "tests/support/tables.hpp"

namespace picket::test::transcript {
namespace {

// Reading words. A call is an operator's, unless `as` names a secret.

const Caller& caller_of(Scene& scene, Words& words) {
  return scene.secrets.at(words.option("as").value_or(""));
}

template <class Enum>
Enum word_of(const std::string& text) {
  const auto value = parse_word<Enum>(text);
  return value ? *value : throw std::runtime_error("no such word: " + text);
}

Token next_token(Words& words) { return Token{std::stoll(words.next())}; }

Operation next_operation(Scene& scene, Words& words) {
  return scene.ledger.operations.at(parse_operation_id(words.next()).value_or(OperationId::none));
}

/// STATUS [BODY] [coding=], or "silence".
Result<Response> next_answer(Words& words) {
  const std::string status = words.next();
  if (status == "silence") {
    return Error{"no answer"};
  }
  Response answer =
      make_response(static_cast<unsigned>(std::stoul(status)), "application/json", words.next());
  if (const auto coding = words.option("coding")) {
    answer.head.headers.add("Content-Encoding", *coding);
  }
  return answer;
}

// Wording results.

/// Adds name=value, if there is a value.
void add_fact(std::string& text, std::string_view name, std::string_view value) {
  if (!value.empty()) {
    add_word(text, fmt::format("{}={}", name, value));
  }
}

std::string words_for(const Refusal& refusal) {
  std::string text = code_of(refusal);
  const Json members = refusal.members ? *refusal.members : Json::object();
  for (const auto& member : members.items()) {
    add_fact(text, member.key(), unquoted(dump(member.value())));
  }
  return text;
}

std::string words_for(const Wait& wait, Time now) {
  const std::string span = wait.until == never ? "" : " " + format_duration(wait.until - now);
  return fmt::format("waits{}, else {}", span, words_for(wait.otherwise));
}

/// Applies a ruling, and words its decision. `if_granted` words one that is no refusal or wait.
template <class T>
std::string carry_out(Scene& scene, const Ruling<T>& ruling, const auto& if_granted) {
  scene.ledger.apply(ruling.changes);
  if (const auto* const refusal = std::get_if<Refusal>(&ruling.decision)) {
    return words_for(*refusal);
  }
  if (const auto* const wait = std::get_if<Wait>(&ruling.decision)) {
    return words_for(*wait, scene.ledger.context.now);
  }
  return if_granted(std::get<T>(ruling.decision));
}

std::string carry_out(Scene& scene, const Ruling<Done>& ruling) {
  return carry_out(scene, ruling, [](Done /*nothing*/) { return "ok"; });
}

std::string carry_out(Scene& scene, const Ruling<bool>& ruling) {
  return carry_out(scene, ruling, [](bool is_new) { return is_new ? "ok" : "no change"; });
}

// The scene.

/// after DURATION
std::string pass_time(Scene& scene, Words& words) {
  scene.ledger.context.now += must(parse_duration(words.next()));
  return "ok";
}

/// secret NAME worker|operator [prefix=]
std::string secret(Scene& scene, Words& words) {
  const std::string name = words.next();
  scene.secrets[name] = {name, word_of<Role>(words.next()), words.option("prefix").value_or("")};
  return "ok";
}

/// route [settle=] [on_unknown=], and for a probe:
/// applied_if= [match=POINTER:VALUE,...] [trust_absence=true] [reply=true]
std::string route(Scene& scene, Words& words) {
  scene.route.settle = words.duration("settle").value_or(scene.route.settle);
  scene.route.on_unknown = word_of<OnUnknown>(words.option("on_unknown").value_or("hold"));
  if (const auto applied_if = words.option("applied_if")) {
    scene.route.probe = ProbeRule{.reply = words.option("reply") == "true",
                                  .trust_absence = words.option("trust_absence") == "true"};
    scene.probe = {.applied_if = word_of<AppliedIf>(*applied_if)};
  }
  if (const auto pairs = words.option("match")) {
    for (const std::string_view pair : split(*pairs, ',')) {
      const auto [pointer, value] = cut(pair, ':');
      scene.probe.match.push_back({std::string(pointer), std::string(value)});
    }
  }
  return "ok";
}

/// events: the kind, actor and detail of each since this was last asked.
std::string events(Scene& scene, Words& /*words*/) {
  std::vector<std::string> lines;
  for (const Event& event : std::exchange(scene.ledger.events, {})) {
    std::string& line = lines.emplace_back(spell(event.kind));
    line += event.actor.empty() ? "" : " by " + event.actor;
    line += event.detail.empty() ? "" : " (" + event.detail + ")";
  }
  return lines.empty() ? "none" : fmt::to_string(fmt::join(lines, ", "));
}

/// sweep: removes what has had its time.
std::string sweep(Scene& scene, Words& /*words*/) {
  MemoryLedger& ledger = scene.ledger;
  for (const auto& [name, fence] : ledger.fences) {
    if (ledger.view(name).task() != nullptr) {
      ledger.apply(expire(fence, ledger.context.now));
    }
  }
  for (const auto& [id, operation] : std::map(ledger.operations)) {
    ledger.apply(expire(operation, ledger.context.now));
  }
  return "ok";
}

/// start_over PAUSE: as after a restore, but the counters do not jump.
std::string restart(Scene& scene, Words& words) {
  MemoryLedger& ledger = scene.ledger;
  for (const auto& [name, fence] : ledger.fences) {
    if (fence.task && fence.task->state == TaskState::claimed) {
      ledger.apply(start_over(fence, "restored", ledger.context));
    }
  }
  for (const auto& [id, operation] : ledger.operations) {
    ledger.apply(start_over(operation, ledger.context.now));
  }
  ledger.context.paused_until = ledger.context.now + must(parse_duration(words.next()));
  return "ok";
}

// Tasks and claims.

/// add TASK... [pool=] [max_claims=] [payload=] [priority=] [delay=] [backoff=] [parent= token=]
std::string add(Scene& scene, Words& words) {
  NewTask task{.caller = caller_of(scene, words),
               .pool = words.option("pool").value_or("default"),
               .payload = words.option("payload"),
               .priority = std::stoll(words.option("priority").value_or("0")),
               .delay = words.duration("delay").value_or(Duration{}),
               .backoff = words.duration("backoff").value_or(Duration{})};
  if (const auto most = words.option("max_claims")) {
    task.max_claims = std::stoll(*most);
  }
  if (const auto parent = words.option("parent")) {
    task.parent.emplace(
        Holder{task.caller, {*parent}, Token{std::stoll(words.option("token").value_or("0"))}});
  }
  std::vector<NewTask> tasks;
  std::vector<std::int64_t> sequences;
  while (!words.plain.empty()) {
    tasks.emplace_back(task).name = {words.next()};
    sequences.push_back(scene.ledger.context.last.task + std::ssize(tasks));
  }
  const Views views = [&](const FenceName& name) { return scene.ledger.view(name); };
  return carry_out(scene, add_tasks(tasks, views, sequences, scene.ledger.context),
                   [&](std::size_t added) -> std::string {
                     if (tasks.size() > 1) {
                       return fmt::format("added {}", added);
                     }
                     return added > 0 ? "ok" : "no change";
                   });
}

std::string claim_of(Scene& scene, const Claimant& claimant, const FenceName& task) {
  const std::string token = fmt::format("token {}", number(scene.ledger.fences.at(task).token));
  return claimant.task ? token : task.text + ", " + token;
}

std::string claim_named(Scene& scene, const Claimant& claimant, const FenceName& task) {
  const auto ruling = claim_task(claimant, scene.ledger.view(task), scene.ledger.context);
  return carry_out(scene, ruling,
                   [&](Done /*nothing*/) { return claim_of(scene, claimant, task); });
}

std::string claim_from_pool(Scene& scene, const Claimant& claimant) {
  MemoryLedger& ledger = scene.ledger;
  std::set<Standing> line;
  for (const auto& [name, fence] : ledger.fences) {
    const auto standing = standing_of(*ledger.view(name).fence);
    if (standing && fence.as_task().pool == claimant.pool && claimant.caller.may_see(name.text)) {
      line.insert(*standing);
    }
  }
  return line.empty() ? words_for(wait_for_pool(claimant, ledger.context), ledger.context.now)
                      : claim_named(scene, claimant, line.begin()->task);
}

/// claim TASK|pool= [owner=] [ttl=] [key=]
std::string claim(Scene& scene, Words& words) {
  MemoryLedger& ledger = scene.ledger;
  Claimant claimant{.caller = caller_of(scene, words),
                    .pool = words.option("pool").value_or(""),
                    .owner = words.option("owner").value_or("ann"),
                    .ttl = words.duration("ttl").value_or(std::chrono::seconds(30))};
  if (claimant.pool.empty()) {
    claimant.task = FenceName{words.next()};
  }
  if (const auto key = words.option("key")) {
    claimant.key = Key{*key};
    if (const auto kept = ledger.receipts.find(std::string(receipt_key(claimant).view()));
        kept != ledger.receipts.end()) {
      const Receipt& receipt = kept->second;
      const auto refusal =
          check_receipt(claimant, receipt, ledger.view(receipt.task), ledger.context.now);
      return refusal ? words_for(*refusal) : claim_of(scene, claimant, receipt.task) + " again";
    }
  }
  return claimant.task ? claim_named(scene, claimant, *claimant.task)
                       : claim_from_pool(scene, claimant);
}

Holder next_holder(Scene& scene, Words& words) {
  return {caller_of(scene, words), {words.next()}, next_token(words)};
}

/// renew TASK TOKEN [ttl=] [checkpoint=] [heard=ID,...]
std::string renew(Scene& scene, Words& words) {
  Renewal renewal{next_holder(scene, words), words.duration("ttl"), words.option("checkpoint")};
  const std::string heard = words.option("heard").value_or("op_0");
  for (const std::string_view id : split(heard, ',')) {
    renewal.heard.push_back(parse_operation_id(id).value_or(OperationId::none));
  }
  const FenceView view = scene.ledger.view(renewal.holder.task);
  return carry_out(scene, renew_claim(renewal, view, scene.ledger.context, scene.ledger));
}

/// release TASK TOKEN [error=] [delay=] [fail=true] [count=false]; complete TASK TOKEN [result=]
/// Both take forget=true and sure=true.
template <Lease How>
std::string finish(Scene& scene, Words& words) {
  const Ending ending{
      next_holder(scene, words),
      How,
      words.option("error").value_or(""),
      words.option("result"),
      {words.duration("delay"), words.option("fail") == "true", words.option("count") != "false"},
      words.option("forget") == "true",
      words.option("sure") == "true"};
  MemoryLedger& ledger = scene.ledger;
  const FenceName& task = ending.holder.task;
  if (!ending.error.empty()) {
    ledger.apply(
        drop_unused_reads(ending.holder, ledger.view(task), ledger, ledger.context.now).changes);
  }
  return carry_out(scene, end_claim(ending, ledger.view(task), ledger.context, ledger));
}

TaskOrder next_order(Scene& scene, Words& words) {
  return {caller_of(scene, words),
          {words.next()},
          words.option("note").value_or(""),
          words.option("forget") == "true"};
}

/// reopen TASK [note=] [forget=true]
std::string reopen(Scene& scene, Words& words) {
  const TaskOrder order = next_order(scene, words);
  MemoryLedger& ledger = scene.ledger;
  return carry_out(scene, reopen_task(order, ledger.view(order.task), ledger.context, ledger));
}

/// cancel TASK [note=]
std::string cancel(Scene& scene, Words& words) {
  const TaskOrder order = next_order(scene, words);
  return carry_out(scene, cancel_task(order, scene.ledger.view(order.task), scene.ledger.context));
}

/// await TASK
std::string await(Scene& scene, Words& words) {
  return carry_out(scene, await_task(scene.ledger.view({words.next()})));
}

/// doubts TASK: what its latest claim is in doubt about, and its stuck claims in a row.
std::string show_doubts(Scene& scene, Words& words) {
  const Fence& fence = *scene.ledger.view({words.next()}).fence;
  const Task& task = fence.as_task();
  std::string text;
  for (const OperationId id : in_doubt(fence)) {
    add_word(text, to_string(id));
  }
  text = text.empty() ? "none" : text;
  add_fact(text, "stuck", task.stuck.claims > 0 ? std::to_string(task.stuck.claims) : "");
  for (const OperationId id : task.stuck.operations) {
    add_fact(text, "blocked_by", task.stuck.blocks() ? to_string(id) : "");
  }
  return text;
}

/// task TASK: its state, and what else it has.
std::string show_task(Scene& scene, Words& words) {
  MemoryLedger& ledger = scene.ledger;
  const FenceView view = ledger.view({words.next()});
  if (view.task() == nullptr) {
    return "none";
  }
  const Task& task = *view.task();
  std::string text(spell(task.state));
  if (task.state == TaskState::claimed) {
    text += fmt::format(" by {} for {}", task.claim.owner,
                        format_duration(task.claim.expires_at - ledger.context.now));
  }
  add_fact(text, "claims", std::to_string(task.claim_count));
  add_fact(text, "error", task.error);
  add_fact(text, "payload", ledger.payloads[view.name]);
  add_fact(text, "result", ledger.results[view.name]);
  add_fact(text, "checkpoint", ledger.checkpoints[view.name]);
  if (task.delayed_until > ledger.context.now) {
    add_fact(text, "delay", format_duration(task.delayed_until - ledger.context.now));
  }
  for (const auto& [id, operation] : ledger.operations) {
    if (std::ranges::count(view.holds, id, &Hold::operation) > 0 ||
        std::ranges::binary_search(doubts_of(operation), view.name)) {
      add_fact(text, "unresolved", to_string(id));
    }
  }
  return text;
}

// Outside fences.

FenceMove next_move(Scene& scene, Words& words) {
  return {caller_of(scene, words),
          {words.next()},
          next_token(words),
          words.option("note").value_or("")};
}

/// raise FENCE TOKEN
std::string raise(Scene& scene, Words& words) {
  const FenceMove move = next_move(scene, words);
  const FenceView view = scene.ledger.view(move.fence);
  return carry_out(scene, raise_outside_fence(move, view, scene.ledger.context));
}

/// reset FENCE TOKEN [note=]
std::string reset(Scene& scene, Words& words) {
  const FenceMove move = next_move(scene, words);
  const FenceView view = scene.ledger.view(move.fence);
  return carry_out(scene, reset_outside_fence(move, view, scene.ledger.context.now));
}

// Operations.

Neighbours neighbours_in(MemoryLedger& ledger, const ProbePlan& plan) {
  Neighbours neighbours{.lane = ledger.view(lane_of(plan)).holds};
  for (const Hold& hold : ledger.view(watch_of(plan)).holds) {
    neighbours.watchers.push_back(&ledger.operations.at(hold.operation));
  }
  return neighbours;
}

std::string words_for(const Admission& admission, const MemoryLedger& ledger) {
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
  return carry_out(scene, admit(application.applicant, earlier, fences, ledger.context, neighbours),
                   [&](const Admission& admission) { return words_for(admission, ledger); });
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

const std::map<std::string_view, Verb>& verbs() {
  static const std::map<std::string_view, Verb> table{
      {"after", pass_time},
      {"secret", secret},
      {"route", route},
      {"events", events},
      {"sweep", sweep},
      {"start_over", restart},
      {"add", add},
      {"claim", claim},
      {"renew", renew},
      {"release", finish<Lease::released>},
      {"complete", finish<Lease::completed>},
      {"reopen", reopen},
      {"cancel", cancel},
      {"await", await},
      {"doubts", show_doubts},
      {"overdue", overdue},
      {"task", show_task},
      {"raise", raise},
      {"reset", reset},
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
