// The verbs of transcripts that take whole messages through routing, protocols and admission.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "policy/base/spelling.hpp"
#include "policy/routing/answer.hpp"
#include "policy/state/reads.hpp"
#include "policy/state/retries.hpp"
#include "policy/state/steps.hpp"
#include "tests/support/requests.hpp"
#include "tests/support/transcript_verbs.hpp"

namespace picket::test::transcript {
namespace {

std::vector<std::string> list_in(Words& words, const std::string& name) {
  const auto text = words.option(name);
  const auto pieces = text ? split(*text, ',') : std::vector<std::string_view>();
  return {pieces.begin(), pieces.end()};
}

/// Each word that is left is a header.
Headers take_headers(Words& words) {
  std::string lines;
  while (!words.plain.empty()) {
    lines += words.next() + '\n';
  }
  return headers_of(lines);
}

/// listed PATH|defaults [SETTING=]...: before the first request.
std::string add_listed(Scene& scene, Words& words) {
  Route route = route_for(words.option("protocol").value_or("http"));
  route.upstream.authority = scene.routes.defaults.upstream.authority = "store.test:9000";
  route.methods = list_in(words, "methods");
  route.mode = parse_word<Mode>(words.option("mode").value_or("enforce")).value();
  route.token = parse_word<TokenRule>(words.option("token").value_or("optional")).value();
  route.host = parse_word<HostRule>(words.option("host").value_or("")).value_or(route.host);
  route.on_unknown =
      parse_word<OnUnknown>(words.option("on_unknown").value_or("")).value_or(route.on_unknown);
  if (const auto span = words.duration("keep_response")) {
    route.keep_response = *span;
    route.is_keep_response_set = true;
  }
  for (const auto& [name, pattern] :
       {std::pair("fence", &route.fence), std::pair("key_from", &route.key_from),
        std::pair("credential", &route.credential), std::pair("step", &route.step),
        std::pair("scope", &route.scope)}) {
    if (const auto text = words.option(name)) {
      *pattern = template_of(*text);
    }
  }
  for (const auto& [name, set] : {std::pair("not_applied_on", &route.not_applied_on),
                                  std::pair("unknown_on", &route.unknown_on)}) {
    for (const std::string& entry : list_in(words, name)) {
      *set = set->is_default ? StatusSet() : *set;
      set->entries.push_back(static_cast<unsigned>(std::stoul(entry)));
    }
  }
  for (const std::string& pointer : list_in(words, "ignore_fields")) {
    route.ignore_fields.push_back(must(JsonPointer::parse(pointer)));
  }
  if (const auto text = words.option("when")) {
    route.when = condition_of(*text);
  }
  route.on_reworded =
      parse_word<OnReworded>(words.option("on_reworded").value_or("refuse")).value();
  if (const auto most = words.option("max_per_task")) {
    route.max_per_task = std::stoul(*most);
  }
  route.records_reads = words.option("record").has_value();
  route.only_reads = words.option("read").has_value();
  route.encoded_slash =
      parse_word<EncodedSlash>(words.option("encoded_slash").value_or("either")).value();
  route.set_headers = headers_of(words.option("set_headers").value_or(""));
  route.resend_within = words.duration("resend_within").value_or(forever);
  route.keep_request = std::stoul(words.option("keep_request").value_or("0"));
  if (const std::string path = words.next(); path == "defaults") {
    scene.routes.defaults = route;
  } else {
    route.path = pattern_of(path);
    scene.routes.listed.push_back(route);
  }
  return "ok";
}

/// outcome MEANING WHEN: for the route that was listed last.
std::string add_outcome(Scene& scene, Words& words) {
  const Meaning meaning = parse_word<Meaning>(words.next()).value();
  scene.routes.listed.back().outcomes.push_back({condition_of(words.next()), meaning});
  return "ok";
}

/// kept OPERATION: what is kept of its request.
std::string show_kept(Scene& scene, Words& words) {
  const auto& kept = scene.ledger.operations.at(parse_operation_id(words.next()).value()).request;
  return kept ? fmt::format("?{} {}{}", kept->query, kept->body, kept->is_cut ? "..." : "")
              : "nothing";
}

const Operation* under_hash(const MemoryLedger& ledger, const std::optional<Digest>& hash) {
  const Operation* latest = nullptr;
  for (const auto& [id, operation] : ledger.operations) {
    latest = operation.key && operation.key_hash == hash ? &operation : latest;
  }
  return latest;
}

std::vector<const Operation*> named(MemoryLedger& ledger, const std::optional<Digest>& call) {
  std::vector<const Operation*> operations;
  for (const Hold& hold : call ? ledger.view(name_of_call(*call)).holds : std::span<const Hold>()) {
    operations.push_back(&ledger.operations.at(hold.operation));
  }
  return operations;
}

std::string refuse(Scene& scene, const Request& request, const Refusal& refusal) {
  scene.refused = request.protocol().refusal(request, refusal);
  std::string text = code_of(refusal);
  for (const Json& write :
       refusal.code == Code::maybe_done ? refusal.members->at("operations") : Json::array()) {
    text += ' ' + write.at("id").get<std::string>();
  }
  return text;
}

std::string apply_for(Scene& scene, const Request& request, const Intent& intent) {
  MemoryLedger& ledger = scene.ledger;
  std::vector<FenceView> fences;
  std::string behind;
  for (const Guard& guard : intent.guards) {
    fences.push_back(ledger.view(guard.fence));
    behind += (behind.empty() ? " behind " : ", ") + guard.fence.text;
  }
  const Applicant applicant{.route = request.route(),
                            .caller = *request.caller,
                            .intent = intent,
                            .method = request.head.method,
                            .path = request.place.path(),
                            .spare_key = fmt::format("spare-{}", ledger.operations.size() + 1)};
  const Operation* const earlier = under_key(
      applicant,
      earlier_of(under_hash(ledger, intent.key_hash), under_hash(ledger, intent.first_key_hash)),
      ledger, ledger.context.now);
  const Ruling<Admission> ruling = admit(applicant, earlier, fences, ledger.context,
                                         {.namesakes = named(ledger, intent.call)}, &ledger);
  ledger.apply(ruling.changes);
  if (const auto* const refusal = std::get_if<Refusal>(&ruling.decision)) {
    return refuse(scene, request, *refusal);
  }
  if (const auto* const wait = std::get_if<Wait>(&ruling.decision)) {
    return "waits, else " + refuse(scene, request, wait->otherwise);
  }
  const auto& admission = std::get<Admission>(ruling.decision);
  const OperationId id = admission.ticket.operation;
  if (admission.kind == Admission::Kind::replay) {
    const Response& recorded = admission.response ? *admission.response : *ledger.responses.at(id);
    const Response response = request.protocol().recast(request, recorded).value_or(recorded);
    std::string body = join(split(response.body, '\n'), " ");
    return std::string(trim(fmt::format("replays {} {}{}", response.head.status, body,
                                        admission.is_reworded ? " reworded" : "")));
  }
  scene.sent[id] = request;
  if (admission.kind == Admission::Kind::read) {
    scene.last_read = intent;
    return admission.is_remembered ? "reads for the record" : "reads" + behind;
  }
  return "sends " + to_string(id) + (admission.key ? " as " + admission.key->text : "") + behind;
}

/// A | in a body stands for the end of a line.
std::string body_in(Words& words) {
  return join(split(words.option("body").value_or(""), '|'), "\r\n");
}

Reading read_words(Scene& scene, Words& words) {
  RequestHead head{words.next(), words.next(), false, take_headers(words)};
  for (const auto& [option, header] :
       {std::pair("key", key_header), std::pair("token", token_header),
        std::pair("type", std::string_view("Content-Type"))}) {
    if (const auto value = words.option(option)) {
      head.headers.add(header, *value == "json"   ? "application/json"
                               : *value == "form" ? form_type
                                                  : *value);
    }
  }
  const std::string body = body_in(words);
  return read_request(head, Body{body.size(), body}, scene.routes, {});
}

/// send METHOD TARGET ['Name: value']... [key=] [token=] [type=json|form|...] [body=]
std::string send_request(Scene& scene, Words& words) {
  const auto [request, intent, next] = read_words(scene, words);
  if (const auto* const refusal = std::get_if<Refusal>(&next)) {
    return request.place.route != nullptr ? refuse(scene, request, *refusal) : code_of(*refusal);
  }
  for (const Operation* const operation : named(scene.ledger, request.call.cancels)) {
    scene.ledger.apply(cancel_call(*operation));
    return "cancels " + to_string(operation->id);
  }
  return std::holds_alternative<Apply>(next) ? apply_for(scene, request, intent) : "passes";
}

/// call ID [method=] [params=MORE] ...: a `send` of a JSON-RPC request for the tool "mail".
std::string send_call(Scene& scene, Words& words) {
  const auto more = words.option("params");
  words.options["body"] = fmt::format(
      R"({{"jsonrpc":"2.0","id":{},"method":"{}","params":{{"name":"mail"{}}}}})", words.next(),
      words.option("method").value_or("tools/call"), more ? ',' + *more : "");
  words.plain.insert(words.plain.begin(), {"POST", "/mcp"});
  return send_request(scene, words);
}

/// result= and error= are those of a JSON-RPC answer, which an event stream has after its `body`.
Response take_response(Words& words, unsigned status, const std::string& id) {
  Response response{{.status = status, .headers = take_headers(words)}, body_in(words)};
  const bool is_stream = words.option("stream").has_value();
  if (is_stream) {
    response.head.headers.add("Content-Type", "text/event-stream");
  }
  for (const std::string member : {"result", "error"}) {
    if (const auto value = words.option(member)) {
      const std::string message =
          fmt::format(R"({{"jsonrpc":"2.0","id":{},"{}":{}}})", id, member, *value);
      response.body += is_stream ? "data: " + message + "\n\n" : message;
    }
  }
  return response;
}

/// answer OPERATION STATUS ['Name: value']... [body=] [result=] [error=] [stream=true]
std::string give_answer(Scene& scene, Words& words) {
  const Operation operation = scene.ledger.operations.at(parse_operation_id(words.next()).value());
  const Request& request = scene.sent.at(operation.id);
  const Response response =
      take_response(words, static_cast<unsigned>(std::stoul(words.next())), request.call.id);
  Answer answer(request, response.head);
  answer.append(response.body);
  Report report = report_of(request, answer, true);
  report.ticket = {operation.id, operation.attempts.back().id};
  report.response = report.needs_response() ? std::make_shared<const Response>(response) : nullptr;
  scene.ledger.apply(close_attempt(operation, report, scene.ledger.context.now));
  const Operation& closed = scene.ledger.operations.at(operation.id);
  return closed.is_pending ? "pending" : std::string(spell(closed.state()));
}

/// record BODY: the answer to the last read.
std::string record_answer(Scene& scene, Words& words) {
  MemoryLedger& ledger = scene.ledger;
  const AnsweredRead read{
      scene.last_read, std::chrono::hours(1),
      std::make_shared<const Response>(Response{{.status = 200}, words.next()})};
  const Changes changes = record_read(read, ledger.view(*read.intent.fence()), ledger.context);
  ledger.apply(changes);
  return changes.operations.empty() ? "no change" : "ok";
}

/// leave OPERATION TOKEN: its client leaves before it has the answer.
std::string leave(Scene& scene, Words& words) {
  const Operation operation = scene.ledger.operations.at(parse_operation_id(words.next()).value());
  scene.ledger.apply(note_unheard(operation, Token{std::stoll(words.next())}));
  return "ok";
}

/// resume ID 'Last-Event-ID: ...' ['Name: value']... result=|error=: gives the operation that it
/// closes.
std::string resume_stream(Scene& scene, Words& words) {
  const std::string id = words.next();
  words.plain.insert(words.plain.begin(), {"GET", "/mcp"});
  const Request request = read_words(scene, words).request;
  words.options["stream"] = "true";
  const Response response = take_response(words, 200, id);
  Answer answer(request, response.head);
  answer.append(response.body);
  for (const Operation* const operation :
       named(scene.ledger, request.protocol().name_call(request, answer))) {
    scene.ledger.apply(
        close_call(*operation, report_of_resumed(request, answer), scene.ledger.context.now));
    return fmt::format("{} {}", to_string(operation->id), spell(operation->state()));
  }
  return "none";
}

/// refused [TEXT]: the status of the latest refusal, if its body has that text; else its body.
std::string show_refusal(Scene& scene, Words& words) {
  return scene.refused.body.find(words.next()) != std::string::npos
             ? std::to_string(scene.refused.head.status)
             : scene.refused.body;
}

/// as_released OPERATION: as if release 0.1.0 had stored it, for the request that follows.
std::string store_as_released(Scene& scene, Words& words) {
  Operation& operation = scene.ledger.operations.at(parse_operation_id(words.next()).value());
  const Intent intent = read_words(scene, words).intent;
  operation.version = Version::first;
  operation.identity = intent.first_identity.value_or(intent.identity);
  operation.key_hash = intent.first_key_hash.value_or(intent.key_hash);
  return "ok";
}

}  // namespace

const std::map<std::string_view, Verb>& http_verbs() {
  static const std::map<std::string_view, Verb> table{
      {"listed", add_listed},
      {"outcome", add_outcome},
      {"kept", show_kept},
      {"send", send_request},
      {"call", send_call},
      {"answer", give_answer},
      {"record", record_answer},
      {"leave", leave},
      {"resume", resume_stream},
      {"refused", show_refusal},
      {"as_released", store_as_released},
  };
  return table;
}

}  // namespace picket::test::transcript
