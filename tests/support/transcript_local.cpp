// The verbs of transcripts for attempts that another process carries out.

#include <fmt/core.h>

#include "policy/base/spelling.hpp"
#include "policy/routing/local.hpp"
#include "policy/state/local_attempts.hpp"
#include "tests/support/results.hpp"
#include "tests/support/transcript_verbs.hpp"

namespace picket::test::transcript {
namespace {

/// The runner of an operation's nth attempt has the ticket OPERATION.n.
std::string apply_locally(Scene& scene, Words& words, LocalCall call) {
  if (const auto task = words.option("task")) {
    call.task = FenceName{*task};
    call.token = Token{std::stoll(words.option("token").value())};
  }
  const LocalReading reading(call, scene.routes, {});
  if (!std::holds_alternative<Apply>(reading->next)) {
    const auto* const refusal = std::get_if<Refusal>(&reading->next);
    return refusal != nullptr ? code_of(*refusal) : "passes";
  }
  MemoryLedger& ledger = scene.ledger;
  const Intent& intent = reading->intent;
  std::vector<FenceView> fences;
  for (const Guard& guard : intent.guards) {
    fences.push_back(ledger.view(guard.fence));
  }
  const Operation* earlier = nullptr;
  for (const auto& [id, operation] : ledger.operations) {
    earlier = operation.key && operation.key_hash == intent.key_hash ? &operation : earlier;
  }
  Context context = ledger.context;
  context.node = runner_of(2 * (earlier != nullptr ? earlier->attempts.size() + 1 : 1));
  const Request& request = reading->request;
  const auto ruling =
      admit({request.route(), *request.caller, intent, "POST", request.place.path()}, earlier,
            fences, context);
  ledger.apply(ruling.changes);
  if (const auto* const wait = std::get_if<Wait>(&ruling.decision)) {
    return "waits, else " + code_of(wait->otherwise);
  }
  const auto* const admission = std::get_if<Admission>(&ruling.decision);
  if (admission == nullptr) {
    return code_of(std::get<Refusal>(ruling.decision));
  }
  const OperationId id = admission->ticket.operation;
  if (admission->kind != Admission::Kind::replay) {
    return admission->kind == Admission::Kind::read ? "reads" : "runs " + to_string(id);
  }
  const Response& recorded = *ledger.responses.at(id);
  return "replays " + (call.server ? *reading.replay(recorded) : output_in(recorded, id).start);
}

/// once KEY COMMAND [task= token=]
std::string run_once(Scene& scene, Words& words) {
  return apply_locally(scene, words, {words.next(), words.next()});
}

LocalTicket ticket_in(Words& words, const Operation& operation) {
  const auto text = words.option("ticket");
  return text ? LocalTicket::parse(*text).value()
              : LocalTicket{operation.id, operation.attempts.back().id.node};
}

/// Gives the operation's state afterwards.
template <class T>
std::string state_after(Scene& scene, OperationId id, const Ruling<T>& ruling) {
  scene.ledger.apply(ruling.changes);
  const auto* const refusal = std::get_if<Refusal>(&ruling.decision);
  return refusal != nullptr ? code_of(*refusal)
                            : std::string(spell(scene.ledger.operations.at(id).state()));
}

std::string end_locally(Scene& scene, Words& words, const std::string& id, const Report& report) {
  const Operation& operation = scene.ledger.operations.at(parse_operation_id(id).value());
  return state_after(
      scene, operation.id,
      close_local(&operation, ticket_in(words, operation), report, scene.ledger.context.now));
}

/// tool SERVER NAME [key=] [id=] [read_only=] [task= token=]; with answer=OPERATION [reply=MEMBER]
/// it reports that call's end instead.
std::string call_tool(Scene& scene, Words& words) {
  LocalCall call{.server = must(OriginUrl::parse("stdio:" + words.next())),
                 .is_read_only = words.option("read_only").has_value()};
  const auto key = words.option("key");
  const std::string start = R"({"jsonrpc":"2.0","id":)" + words.option("id").value_or("1");
  call.message =
      fmt::format(R"({},"method":"tools/call","params":{{"name":"{}"{}}}}})", start, words.next(),
                  key ? R"(,"_meta":{"idempotencyKey":")" + *key + "\"}" : "");
  if (const auto answered = words.option("answer")) {
    const auto reply = words.option("reply");
    const auto answer = reply ? std::optional(start + ',' + *reply + '}') : std::nullopt;
    return end_locally(scene, words, *answered,
                       LocalReading(call, scene.routes, {}).report_on(answer));
  }
  return apply_locally(scene, words, call);
}

/// local_renew OPERATION [ticket=]
std::string renew_locally(Scene& scene, Words& words) {
  const Operation& operation = scene.ledger.operations.at(parse_operation_id(words.next()).value());
  return state_after(
      scene, operation.id,
      renew_local(&operation, ticket_in(words, operation), scene.ledger.context.now));
}

/// local_end OPERATION STATE [output=] [ticket=]
std::string end_command(Scene& scene, Words& words) {
  const std::string id = words.next();
  const State state = parse_word<State>(words.next()).value();
  return end_locally(scene, words, id,
                     state == State::completed
                         ? report_of_success({words.option("output").value_or("")}, scene.routes)
                         : Report{.state = state});
}

}  // namespace

const std::map<std::string_view, Verb>& local_verbs() {
  static const std::map<std::string_view, Verb> table{{"once", run_once},
                                                      {"tool", call_tool},
                                                      {"local_renew", renew_locally},
                                                      {"local_end", end_command}};
  return table;
}

}  // namespace picket::test::transcript
