#include "proxy/api/views.hpp"

#include "policy/base/base64.hpp"
#include "policy/base/spelling.hpp"
#include "policy/base/units.hpp"
#include "policy/state/probing.hpp"

namespace picket::api {
namespace {

constexpr std::size_t most_body_shown = 1 * mib;

template <class T>
std::optional<T> only_if(bool is_there, T value) {
  return is_there ? std::optional(std::move(value)) : std::nullopt;
}

std::optional<std::string_view> if_any(std::string_view text) {
  return only_if(!text.empty(), text);
}

std::optional<std::int64_t> shown(Token token, const Caller& caller) {
  return only_if(caller.is_operator() && token != Token::none, number(token));
}

std::optional<std::string> shown(Time time) {
  return time == never ? std::nullopt : std::optional(format_time(time));
}

void write_payload_and_unresolved(JsonWriter& json, const ledger::TaskCard& card) {
  json.key("payload").raw(if_any(card.payload).value_or("null"));
  json.key("unresolved").begin_array();
  for (const OperationId id : card.unresolved) {
    json.value(to_string(id));
  }
  json.end_array();
}

void write_summary(JsonWriter& json, const Operation& operation, const Caller& caller) {
  const FenceName* const fence = operation.fence();
  json.member("id", to_string(operation.id))
      .member("key", operation.key ? if_any(operation.key->text) : std::nullopt)
      .member("fence", fence != nullptr ? if_any(fence->text) : std::nullopt)
      .member("token", shown(operation.attempts.back().token, caller))
      .member("method", operation.method)
      .member("path", operation.path)
      .member("route", operation.route)
      .member("state", spell(operation.state()))
      .member("status", only_if(operation.status != 0, operation.status))
      .member("created_at", format_time(operation.created_at))
      .member("completed_at", shown(operation.completed_at.value_or(never)));
}

void write_attempt(JsonWriter& json, const Attempt& attempt, const Caller& caller) {
  json.begin_object()
      .member("number", attempt.id.number)
      .member("state", spell(attempt.state))
      .member("token", shown(attempt.token, caller))
      .member("node", static_cast<std::int64_t>(attempt.id.node))
      .member("started_at", format_time(attempt.id.started_at))
      .member("ended_at", shown(attempt.state == State::in_flight ? never : attempt.ended_at))
      .member("settles_at", shown(attempt.holds_until()))
      .member("status", only_if(attempt.status != 0, attempt.status))
      .member("cause", if_any(attempt.cause));
  json.key("fences").begin_array();
  for (const FenceName& fence : attempt.fences) {
    json.value(fence.text);
  }
  json.end_array().end_object();
}

void write_resolution(JsonWriter& json, const std::optional<Resolution>& resolution) {
  if (!resolution) {
    json.null();
    return;
  }
  json.begin_object()
      .member("outcome", resolution->is_applied ? "applied" : "not_applied")
      .member("source", resolution->is_by_probe ? "probe" : "operator")
      .member("at", format_time(resolution->at))
      .member("by", if_any(resolution->by))
      .member("note", resolution->note)
      .end_object();
}

/// What the upstream showed to picket's own credential is for operators.
void write_observation(JsonWriter& json, const Observation& observation, const Caller& caller) {
  json.member("status", only_if(observation.status != 0, observation.status))
      .member("body",
              only_if(observation.status != 0 && caller.is_operator(), observation.excerpt));
}

void write_probe(JsonWriter& json, const Operation& operation, const Caller& caller) {
  if (!operation.probe) {
    json.null();
    return;
  }
  const Probe& probe = *operation.probe;
  const Evidence latest = probe.latest.value_or(Evidence{.at = never});
  const bool is_spoiled = !probe.spoiled.empty();
  const Time due = probe_due_at(operation);
  json.begin_object()
      .member("get", probe.plan.target)
      .member("applied_if", spell(probe.plan.applied_if))
      .member("count", probe.count)
      .member("last_at", shown(latest.at))
      .member("finding", only_if(probe.latest || is_spoiled,
                                 spell(is_spoiled ? Proof::no_proof : latest.proof)))
      .member("reason", if_any(is_spoiled ? probe.spoiled : latest.reason))
      .member("next_at", shown(std::max(due, operation.attempts.back().ended_at)));
  write_observation(json, latest.observation, caller);
  if (probe.before) {
    write_observation(json.key("before").begin_object(), *probe.before, caller);
    json.end_object();
  } else {
    json.key("before").null();
  }
  json.end_object();
}

void write_response(JsonWriter& json, const Response& response) {
  const Headers& headers = response.head.headers;
  json.begin_object().member("status", response.head.status).key("headers").begin_object();
  for (std::size_t index = 0; index < headers.size(); ++index) {
    const auto values = headers.values(headers[index].name);
    if (values.front().data() == headers[index].value.data()) {
      json.member(headers[index].name, join(values, ", "));
    }
  }
  json.end_object().member("body_bytes", response.body.size());
  if (response.body.size() > most_body_shown) {
    json.key("body").null();
  } else if (is_utf8(response.body)) {
    json.member("body", response.body);
  } else {
    json.key("body").null().member("body_base64", base64_encode(response.body));
  }
  json.end_object();
}

}  // namespace

void write_claim(JsonWriter& json, const ledger::TaskCard& card) {
  const Task& task = card.fence.as_task();
  json.begin_object()
      .member("task", card.fence.name.text)
      .member("owner", task.claim.owner)
      .member("token", number(card.fence.token))
      .member("expires_in_ms", (task.claim.expires_at - card.now).count())
      .member("claim_count", task.claim_count);
  write_payload_and_unresolved(json, card);
  json.end_object();
}

void View::operator()(JsonWriter& json, const ledger::TaskCard& card) const {
  const Task& task = card.fence.as_task();
  const bool is_claimed = task.state == TaskState::claimed;
  json.begin_object()
      .member("task", card.fence.name.text)
      .member("pool", if_any(task.pool))
      .member("state", spell(task.state))
      .member("owner", task.state == TaskState::open ? std::nullopt : if_any(task.claim.owner))
      .member("token", shown(card.fence.token, caller))
      .member("claim_count", task.claim_count)
      .member("max_claims", task.max_claims)
      .member("created_at", format_time(task.created_at))
      .member("held_for_ms", only_if(is_claimed, (card.now - task.claim.granted_at).count()))
      .member("expires_in_ms", only_if(is_claimed, (task.claim.expires_at - card.now).count()))
      .member("error", if_any(task.error));
  json.key("result").raw(if_any(card.result).value_or("null"));
  write_payload_and_unresolved(json, card);
  json.end_object();
}

void View::operator()(JsonWriter& json, const Fence& fence) const {
  json.begin_object()
      .member("fence", fence.name.text)
      .member("kind", fence.task ? "task" : "outside")
      .member("token", shown(fence.token, caller))
      .end_object();
}

void View::operator()(JsonWriter& json, const Operation& operation) const {
  write_summary(json.begin_object(), operation, caller);
  json.end_object();
}

void View::operator()(JsonWriter& json, const ledger::OperationCard& card) const {
  write_summary(json.begin_object(), card.operation, caller);
  json.key("attempts").begin_array();
  for (const Attempt& attempt : card.operation.attempts) {
    write_attempt(json, attempt, caller);
  }
  write_probe(json.end_array().key("probe"), card.operation, caller);
  write_resolution(json.key("resolution"), card.operation.resolution);
  if (card.response) {
    write_response(json.key("response"), *card.response);
  } else {
    json.key("response").null();
  }
  json.end_object();
}

void View::operator()(JsonWriter& json, const Event& event) const {
  json.begin_object()
      .member("id", std::to_string(event.id))
      .member("at", format_time(event.at))
      .member("kind", spell(event.kind))
      .member("fence", if_any(event.fence))
      .member("token", shown(event.token, caller))
      .member("operation",
              only_if(event.operation != OperationId::none, to_string(event.operation)))
      .member("actor", if_any(event.actor))
      .member("detail", event.detail)
      .member("omitted", event.omitted)
      .end_object();
}

void View::operator()(JsonWriter& json, const Finding& finding) const {
  json.begin_object()
      .member("operation", to_string(finding.operation))
      .member("route", finding.route)
      .member("key_scheme", if_any(finding.key_scheme).value_or("{header:Idempotency-Key}"))
      .member("key", finding.key ? if_any(finding.key->text) : std::nullopt)
      .member("fence", if_any(finding.fence))
      .member("method", finding.method)
      .member("path", finding.path)
      .member("created_at", format_time(finding.created_at))
      .member("cause", finding.cause)
      .member("state", spell(finding.state));
  write_resolution(json.key("resolution"), finding.resolution);
  json.end_object();
}

}  // namespace picket::api
