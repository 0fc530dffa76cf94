// What the answer to a probe proves.

#include <fmt/core.h>

#include "policy/json/exact.hpp"
#include "policy/json/flaws.hpp"
#include "policy/routing/credential.hpp"
#include "policy/routing/lending.hpp"
#include "policy/state/probing.hpp"
#include "policy/state/resolution.hpp"

namespace picket {
namespace {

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
  // A stored observation may have the digest of the bytes, though they can be read as JSON.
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

}  // namespace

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

}  // namespace picket
