#include "proxy/api/views.hpp"

#include "policy/base/base64.hpp"
#include "policy/base/spelling.hpp"
#include "policy/base/units.hpp"
#include "policy/routing/local.hpp"
#include "policy/state/doubt.hpp"
#include "policy/state/local_attempts.hpp"
#include "policy/state/probing.hpp"

namespace picket::api {
namespace {

constexpr std::size_t most_body_shown = 1 * mib;

Json shown(Time time) { return time == never ? Json() : Json(format_time(time)); }
Json shown(OperationId id) { return only_if(id != OperationId::none, to_string(id)); }
Json shown(const std::optional<Key>& key) { return key ? if_any(key->text) : Json(); }

Json shown(Token token, const Caller& caller) {
  return only_if(caller.is_operator() && token != Token::none, number(token));
}

Json ids_view(const auto& ids) {
  return list_of(ids, [](OperationId id) { return shown(id); });
}

Json attempt_view(const Attempt& attempt, const Caller& caller) {
  return object_of(
      {{"number", attempt.id.number},
       {"state", spell(attempt.state)},
       {"token", shown(attempt.token, caller)},
       {"node", only_if(!is_runner(attempt.id.node), static_cast<std::int64_t>(attempt.id.node))},
       {"started_at", format_time(attempt.id.started_at)},
       {"ended_at", shown(attempt.state == State::in_flight ? never : attempt.ended_at)},
       {"settles_at", shown(attempt.holds_until())},
       {"status", only_if(attempt.status != 0, attempt.status)},
       {"cause", if_any(attempt.cause)},
       {"fences", list_of(attempt.fences, &FenceName::text)}});
}

Json resolution_view(const Resolution& resolution) {
  return object_of({{"outcome", resolution.is_applied ? "applied" : "not_applied"},
                    {"source", resolution.is_by_probe ? "probe" : "operator"},
                    {"at", format_time(resolution.at)},
                    {"by", if_any(resolution.by)},
                    {"note", resolution.note}});
}

/// What the upstream showed to picket's own credential is for operators.
Json observation_view(const Observation& observation, const Caller& caller) {
  return object_of(
      {{"status", only_if(observation.status != 0, observation.status)},
       {"body", only_if(observation.status != 0 && caller.is_operator(), observation.excerpt)}});
}

Json probe_view(const Probe& probe, const Operation& operation, const Caller& caller) {
  const Evidence latest = probe.latest.value_or(Evidence{.at = never});
  const bool is_spoiled = !probe.spoiled.empty();
  const Proof proof = is_spoiled ? Proof::no_proof : latest.proof;
  const Time next = std::max(probe_due_at(operation), operation.attempts.back().ended_at);
  Json json = object_of({{"get", probe.plan.target},
                         {"applied_if", spell(probe.plan.applied_if)},
                         {"count", probe.count},
                         {"last_at", shown(latest.at)},
                         {"finding", only_if(probe.latest || is_spoiled, spell(proof))},
                         {"reason", if_any(is_spoiled ? probe.spoiled : latest.reason)},
                         {"next_at", shown(next)}});
  json.update(observation_view(latest.observation, caller));
  json["before"] = probe.before ? observation_view(*probe.before, caller) : Json();
  return json;
}

std::string_view key_scheme_of(const Finding& finding) {
  if (finding.route == command_origin) {
    return "picket once --key";
  }
  return finding.key_scheme.empty() ? "{header:Idempotency-Key}"
                                    : std::string_view(finding.key_scheme);
}

void add_body(Json& json, const std::string& body) {
  const bool is_text = is_utf8(body);
  json[is_text ? "body" : "body_base64"] = is_text ? body : base64_encode(body);
}

Json request_view(const Excerpt& request) {
  Json json =
      object_of({{"query", request.query}, {"body", nullptr}, {"truncated", request.is_cut}});
  add_body(json, request.body);
  return json;
}

Json response_view(const Response& response) {
  const Headers& headers = response.head.headers;
  Json json = object_of({{"status", response.head.status},
                         {"headers", Json::object()},
                         {"body_bytes", response.body.size()},
                         {"body", nullptr}});
  for (std::size_t index = 0; index < headers.size(); ++index) {
    const auto values = headers.values(headers[index].name);
    if (values.front().data() == headers[index].value.data()) {
      json["headers"][headers[index].name] = join(values, ", ");
    }
  }
  if (response.body.size() <= most_body_shown) {
    add_body(json, response.body);
  }
  return json;
}

}  // namespace

Json object_of(std::initializer_list<Member> members) {
  constexpr std::size_t room_for_more = 5;
  Json::object_t object;
  object.reserve(members.size() + room_for_more);
  for (const Member& member : members) {
    object.emplace_back(member.name, std::move(member.value));
  }
  return object;
}

Json counts_view(const TaskCounts& counts) {
  Json json = Json::object();
  for (std::size_t index = 0; const std::string_view state : spellings(TaskState{})) {
    json[state] = counts.in_state(static_cast<TaskState>(index++));
  }
  json["blocked"] = counts[TaskGroup::blocked];
  return json;
}

Json claim_view(const ledger::TaskCard& card) {
  const Task& task = card.fence.as_task();
  return object_of({{"task", card.fence.name.text},
                    {"owner", task.claim.owner},
                    {"token", number(card.fence.token)},
                    {"expires_in_ms", (task.claim.expires_at - card.now).count()},
                    {"claim_count", task.claim_count},
                    {"error", if_any(task.error)},
                    {"payload", raw(card.texts.payload)},
                    {"in_doubt", ids_view(in_doubt(card.fence))},
                    {"unresolved", ids_view(card.unresolved)}});
}

Json View::operator()(const ledger::TaskCard& card) const {
  const Task& task = card.fence.as_task();
  const bool is_claimed = task.state == TaskState::claimed;
  const bool is_delayed = task.state == TaskState::open && task.delayed_until > card.now;
  return object_of(
      {{"task", card.fence.name.text},
       {"pool", if_any(task.pool)},
       {"state", spell(task.state)},
       {"owner", only_if(task.state != TaskState::open, if_any(task.claim.owner))},
       {"token", shown(card.fence.token, caller)},
       {"claim_count", task.claim_count},
       {"max_claims", task.max_claims ? Json(*task.max_claims) : Json()},
       {"priority", task.priority},
       {"backoff_ms", only_if(task.backoff > Duration{}, task.backoff.count())},
       {"created_at", format_time(task.created_at)},
       {"delayed_until", shown(is_delayed ? task.delayed_until : never)},
       {"held_for_ms", only_if(is_claimed, (card.now - task.claim.granted_at).count())},
       {"expires_in_ms", only_if(is_claimed, (task.claim.expires_at - card.now).count())},
       {"error", if_any(task.error)},
       {"result", raw(card.texts.result)},
       {"payload", raw(card.texts.payload)},
       {"checkpoint", raw(card.texts.checkpoint)},
       {"in_doubt", ids_view(in_doubt(card.fence))},
       {"blocked_by", task.stuck.blocks() ? ids_view(task.stuck.operations) : Json::array()},
       {"unresolved", ids_view(card.unresolved)}});
}

Json View::operator()(const Fence& fence) const {
  return object_of({{"fence", fence.name.text},
                    {"kind", fence.task ? "task" : "outside"},
                    {"token", shown(fence.token, caller)}});
}

Json View::operator()(const Operation& operation) const {
  const FenceName* const fence = operation.fence();
  return object_of({{"id", to_string(operation.id)},
                    {"key", shown(operation.key)},
                    {"fence", fence != nullptr ? if_any(fence->text) : Json()},
                    {"token", shown(operation.attempts.back().token, caller)},
                    {"method", operation.method},
                    {"path", operation.path},
                    {"route", operation.route},
                    {"origin", if_any(operation.origin)},
                    {"step", operation.step ? Json(operation.step->text) : Json()},
                    {"state", spell(operation.state())},
                    {"pending", operation.is_pending},
                    {"status", only_if(operation.status != 0, operation.status)},
                    {"created_at", format_time(operation.created_at)},
                    {"completed_at", shown(operation.completed_at.value_or(never))}});
}

Json View::operator()(const ledger::OperationCard& card) const {
  const Operation& operation = card.operation;
  Json json = (*this)(operation);
  json["attempts"] =
      list_of(operation.attempts, [&](const Attempt& each) { return attempt_view(each, caller); });
  json["probe"] = operation.probe ? probe_view(*operation.probe, operation, caller) : Json();
  json["resolution"] = operation.resolution ? resolution_view(*operation.resolution) : Json();
  json["request"] =
      operation.request && caller.is_operator() ? request_view(*operation.request) : Json();
  json["response"] = card.kept.response ? response_view(*card.kept.response) : Json();
  return json;
}

Json View::operator()(const Event& event) const {
  return object_of({{"id", std::to_string(event.id)},
                    {"at", format_time(event.at)},
                    {"kind", spell(event.kind)},
                    {"fence", if_any(event.fence)},
                    {"token", shown(event.token, caller)},
                    {"operation", shown(event.operation)},
                    {"actor", if_any(event.actor)},
                    {"detail", event.detail},
                    {"omitted", event.omitted}});
}

Json View::operator()(const Finding& finding) const {
  return object_of(
      {{"operation", to_string(finding.operation)},
       {"route", finding.route},
       {"key_scheme", key_scheme_of(finding)},
       {"key", shown(finding.key)},
       {"fence", if_any(finding.fence)},
       {"method", finding.method},
       {"path", finding.path},
       {"created_at", format_time(finding.created_at)},
       {"cause", finding.cause},
       {"state", spell(finding.state)},
       {"resolution", finding.resolution ? resolution_view(*finding.resolution) : Json()}});
}

}  // namespace picket::api
