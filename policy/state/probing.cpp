#include "policy/state/probing.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "policy/json/exact.hpp"
#include "policy/json/flaws.hpp"
#include "policy/routing/credential.hpp"
#include "policy/routing/lending.hpp"
#include "policy/state/resolution.hpp"

namespace picket {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_excerpt_bytes = 1024;

bool is_found(unsigned status) { return status / 100 == 2; }
bool is_absent(unsigned status) { return status == 404 || status == 410; }

Observation observation_of(const Route& route, const Response& response) {
  const auto json = ExactJson::parse(response.body);
  const std::string shown =
      without_values(without_values(response.body, route.set_headers), known(route.probe).headers);
  return {response.head.status, sha256(json ? json->canonical() : response.body),
          std::string(shorten(shown, most_excerpt_bytes))};
}

/// A reply must keep the values of other headers, such as an account's id.
std::string without_credentials(std::string body, const Route& route) {
  Headers credentials;
  for (const Headers* const sent : {&route.set_headers, &known(route.probe).headers}) {
    for (std::size_t index = 0; index < sent->size(); ++index) {
      if (const auto [name, value] = (*sent)[index];
          is_credential_header(name) || adds_to_credential(name)) {
        credentials.add(name, value);
      }
    }
  }
  return without_values(std::move(body), credentials);
}

std::optional<std::string> why_no_proof(const Result<Response>& answer) {
  if (!answer) {
    return answer.error().message;
  }
  if (!is_found(answer->head.status) && !is_absent(answer->head.status)) {
    return fmt::format("a {} proves nothing", answer->head.status);
  }
  if (answer->head.headers.is_coded()) {
    return "the answer has a Content-Encoding that was not asked for";
  }
  return std::nullopt;
}

Evidence compare_values(const ProbePlan& plan, std::string_view body) {
  const auto json = ExactJson::parse(body);
  if (!json && looks_like_json(body)) {
    return {Proof::no_proof, "the answer cannot be read: " + json.error().message};
  }
  for (const auto& [text, wanted] : plan.match) {
    const auto pointer = JsonPointer::parse(text);
    const auto value = json && pointer ? json->at(*pointer) : std::nullopt;
    const bool is_boolean = value && value->kind() == ExactJson::Kind::boolean;
    if (!value || (is_boolean ? value->text() != wanted : value->scalar() != wanted)) {
      return {Proof::nothing, fmt::format("{} does not hold {}", text, quote(wanted))};
    }
  }
  return {Proof::applied, "each pointer holds its value"};
}

Evidence compare_states(const Observation& before, const Observation& now, std::string_view body) {
  // What an earlier release could not read as JSON, it has observed by its bytes.
  if (before.status == now.status && (before.body == now.body || before.body == sha256(body))) {
    return {Proof::nothing, "it is as it was before the write"};
  }
  // Error pages often differ by a time or a request's id.
  if (before.status == now.status && is_absent(now.status)) {
    return {Proof::no_proof, "it is absent as before, but the error's text differs"};
  }
  return {Proof::applied, "it differs from what it was before the write"};
}

/// Nothing if the answer lacks the part that the rule names. Of the answer's headers only the type
/// is kept: the rest are for picket's credential.
std::optional<Response> reply_from(const ProbeRule& rule, const Response& answer, OperationId id) {
  Response reply;
  if (rule.reply_part) {
    const auto json = ExactJson::parse(answer.body);
    const auto part = json ? json->at(*rule.reply_part) : std::nullopt;
    if (!part || part->kind() == ExactJson::Kind::null) {
      return std::nullopt;
    }
    reply = make_response(200, "application/json", part->dump());
  } else if (rule.reply) {
    reply = make_response(
        200, answer.head.headers.get("Content-Type").value_or("application/octet-stream"),
        answer.body);
  } else {
    reply = plain_response(id);
  }
  reply.head.status = rule.reply_status;
  return is_bodiless(rule.reply_status) ? Response{{.status = rule.reply_status}} : reply;
}

Time settles_at(const Operation& operation) {
  Time latest{};
  for (const Attempt& attempt : operation.attempts) {
    latest = attempt.is_open() ? std::max(latest, attempt.holds_until()) : latest;
  }
  return latest;
}

}  // namespace

std::optional<Wait> wait_for_lane(const ProbePlan& plan, const Neighbours& neighbours,
                                  OperationId own) {
  const auto other = std::ranges::find_if(neighbours.lane, [own](const Hold& hold) {
    return hold.operation != own && hold.until == never;
  });
  if (plan.applied_if != AppliedIf::changed || other == neighbours.lane.end()) {
    return std::nullopt;
  }
  return Wait{.topic = topic_of(lane_of(plan)),
              .otherwise = {Code::fence_draining,
                            to_string(other->operation) +
                                ", with the same probe URL, is in flight or unsettled"},
              .line = line_of(topic_of(lane_of(plan)), to_string(own))};
}

std::string superseded_by(OperationId later) {
  return to_string(later) + " was admitted later, with the same probe URL";
}

void spoil_probe(const Operation& operation, std::string why, Changes& changes) {
  if (operation.probe && operation.probe->spoiled.empty()) {
    known(changes.operations.emplace_back(operation).probe).spoiled = std::move(why);
  }
}

void arm_probe(Operation& operation, const ProbePlan& plan, const Neighbours& neighbours,
               Changes& changes) {
  for (const Operation* const watcher : neighbours.watchers) {
    if (watcher->id != operation.id) {
      spoil_probe(*watcher, superseded_by(operation.id), changes);
    }
  }
  if (operation.has_attempt(State::unknown)) {
    return;  // a resend: what counts is still the state before the first attempt
  }
  Probe& probe = operation.probe.emplace(Probe{.plan = plan});
  const auto other = std::ranges::find_if(
      neighbours.lane, [&](const Hold& hold) { return hold.operation != operation.id; });
  if (plan.applied_if == AppliedIf::changed && other != neighbours.lane.end()) {
    probe.spoiled = to_string(other->operation) + " had not settled, and may change the same URL";
  } else if (plan.applied_if == AppliedIf::match && plan.match.empty()) {
    probe.spoiled = "the request lacks a value that the probe would look for";
  }
}

bool needs_before(const Operation& operation) {
  return operation.probe && operation.probe->plan.applied_if == AppliedIf::changed &&
         operation.probe->spoiled.empty() && !operation.has_attempt(State::unknown);
}

Changes note_before(Operation operation, const std::optional<Observation>& observation) {
  if (!needs_before(operation)) {
    return {};
  }
  Probe& probe = known(operation.probe);
  probe.before = observation;
  probe.spoiled = observation ? "" : "the upstream did not show its state before the write";
  return {.operations = {std::move(operation)}};
}

bool can_probe(const Operation& operation) {
  const std::optional<Probe>& probe = operation.probe;
  return probe && probe->spoiled.empty() && probe->next_at != never &&
         operation.state() == State::unknown &&
         (probe->plan.applied_if != AppliedIf::changed || probe->before);
}

Time probe_due_at(const Operation& operation) {
  return can_probe(operation) ? known(operation.probe).next_at : never;
}

std::string probe_group_of(const Operation& operation) {
  return operation.route + ' ' + known(operation.probe).plan.upstream;
}

Operation put_off_probe(Operation operation, Time now) {
  const Duration age = now - operation.attempts.back().ended_at;
  known(operation.probe).next_at = now + std::clamp<Duration>(age, 1s, 15s);
  return operation;
}

Changes begin_probe(Operation operation, Time now) {
  Probe& probe = known(operation.probe);
  ++probe.count;
  const Duration age = now - operation.attempts.back().ended_at;
  probe.next_at = now + std::clamp<Duration>(age, 1s, 1h);
  if (const Time settled = settles_at(operation); settled > now) {
    probe.next_at = std::min(probe.next_at, settled);
  }
  return {.operations = {std::move(operation)}};
}

std::optional<Observation> observe(const Route& route, const Result<Response>& answer) {
  return why_no_proof(answer) ? std::nullopt : std::optional(observation_of(route, *answer));
}

void weigh(const Route& route, const Probe& probe, const Result<Response>& answer,
           ProbeResult& result) {
  const Observation now = answer ? observation_of(route, *answer) : Observation{};
  const ProbeRule& rule = known(route.probe);
  Evidence& evidence = result.evidence;
  if (auto reason = why_no_proof(answer)) {
    evidence = {Proof::no_proof, std::move(*reason)};
  } else if (probe.plan.applied_if == AppliedIf::changed) {
    evidence = compare_states(known(probe.before), now, answer->body);
  } else if (is_absent(now.status)) {
    evidence = {Proof::nothing, "it does not exist"};
  } else if (probe.plan.applied_if == AppliedIf::match) {
    evidence = compare_values(probe.plan, answer->body);
  } else {
    evidence = {Proof::applied, "it exists"};
  }
  if (evidence.proof == Proof::applied) {
    if (auto reply = reply_from(rule, *answer, result.ticket.operation)) {
      reply->body = without_credentials(std::move(reply->body), route);
      result.reply = std::make_shared<const Response>(std::move(*reply));
    } else {
      evidence = {Proof::no_proof, fmt::format("the answer has nothing at {} to reply with",
                                               known(rule.reply_part).text)};
    }
  }
  evidence.observation = now;
  result.trusts_absence = rule.trust_absence;
}

Changes end_probe(Operation operation, const ProbeResult& result, Time now) {
  if (!can_probe(operation) || operation.attempts.back().id != result.ticket.attempt) {
    return {};
  }
  Probe& probe = known(operation.probe);
  Evidence& evidence = probe.latest.emplace(result.evidence);
  evidence.at = now;
  Resolution resolution{.is_applied = evidence.proof == Proof::applied,
                        .is_by_probe = true,
                        .at = now,
                        .note = fmt::format("GET {}: {}", probe.plan.target, evidence.reason)};
  if (resolution.is_applied) {
    // The attempts stay open: the write may show before all of it is done.
    return conclude(std::move(operation), std::move(resolution), result.reply);
  }
  if (evidence.proof == Proof::nothing && result.trusts_absence &&
      settles_at(operation) <= result.began_at) {
    for (Attempt& attempt : operation.attempts) {
      attempt.state = State::not_applied;
      attempt.ended_at = now;
    }
    return conclude(std::move(operation), std::move(resolution), nullptr);
  }
  return {.operations = {std::move(operation)}};
}

const Route* route_of(const Operation& operation, const Routes& routes) {
  const ProbePlan& plan = known(operation.probe).plan;
  const std::string& name = operation.probe_route.empty() ? operation.route : operation.probe_route;
  const bool is_for_origin = HostPort::of_url(plan.target).has_value();
  return routes.for_target(plan.target).find([&](const Route& route) {
    return route.name() == name && route.serves(operation.method) && route.probe &&
           route.mark() == operation.route_mark && route.upstream.url() == plan.upstream &&
           route.origin.has_value() == is_for_origin;
  });
}

}  // namespace picket
