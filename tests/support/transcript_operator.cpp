// The verbs of transcripts for verdicts on many operations, abandoning, forgetting and late probes.

#include <fmt/core.h>

#include "policy/base/spelling.hpp"
#include "policy/state/late_probes.hpp"
#include "policy/state/resolution.hpp"
#include "tests/support/requests.hpp"
#include "tests/support/transcript_verbs.hpp"

namespace picket::test::transcript {
namespace {

Operation& named_operation(Scene& scene, Words& words) {
  return scene.ledger.operations.at(parse_operation_id(words.next()).value());
}

std::string obey(Scene& scene, const Ruling<Done>& ruling) {
  scene.ledger.apply(ruling.changes);
  const auto* const refusal = std::get_if<Refusal>(&ruling.decision);
  return refusal != nullptr ? code_of(*refusal) : "ok";
}

/// resolve_all applied|not_applied [prefix=] [status=] [since=] [until=]: gives those that it
/// resolves. Times count from the start.
std::string resolve_all(Scene& scene, Words& words) {
  Selection selection{.key_prefix = words.option("prefix").value_or(""),
                      .period = {start_time + words.duration("since").value_or(Duration{}),
                                 after(start_time, words.duration("until").value_or(forever))}};
  if (const auto status = words.option("status")) {
    selection.status = static_cast<unsigned>(std::stoul(*status));
  }
  const Verdict verdict{.caller = scene.secrets.at(""),
                        .is_applied = words.next() == "applied",
                        .if_among = &selection};
  std::string resolved;
  for (const auto& [id, operation] : std::map(scene.ledger.operations)) {
    if (obey(scene, resolve_operation(verdict, operation, nullptr, scene.ledger.context.now)) ==
        "ok") {
      add_word(resolved, to_string(id));
    }
  }
  return resolved.empty() ? "none" : resolved;
}

Decree decree_in(Scene& scene, Words& words) {
  return {scene.secrets.at(words.option("as").value_or("")), OperationId::none, "why"};
}

/// abandon OPERATION
std::string abandon(Scene& scene, Words& words) {
  return obey(scene, abandon_operation(decree_in(scene, words), named_operation(scene, words),
                                       scene.ledger.context.now));
}

/// forget OPERATION
std::string forget(Scene& scene, Words& words) {
  return obey(scene, forget_operation(decree_in(scene, words), named_operation(scene, words)));
}

/// evidence OPERATION: what its probe has seen before the write, and last.
std::string evidence(Scene& scene, Words& words) {
  const Probe& probe = named_operation(scene, words).probe.value();
  return fmt::format("[{}] [{}]", probe.before.value().excerpt,
                     probe.latest.value().observation.excerpt);
}

/// give_probe GET [applied_if=] [match=VALUE]: for the route that was listed last.
std::string give_probe(Scene& scene, Words& words) {
  ProbeRule rule{
      .get = template_of(words.next()),
      .applied_if = parse_word<AppliedIf>(words.option("applied_if").value_or("exists")).value()};
  if (const auto value = words.option("match")) {
    rule.applied_if = AppliedIf::match;
    rule.match.push_back({JsonPointer{}, template_of(*value)});
  }
  scene.routes.listed.back().probe = std::move(rule);
  return "ok";
}

/// arm OPERATION: only the first step of `late`.
std::string arm(Scene& scene, Words& words) {
  const Operation& operation = named_operation(scene, words);
  return obey(scene, arm_late(operation, late_probe_for(operation, scene.routes).value()));
}

/// late OPERATION: gives it its route's probe, and shows that, or why it has none.
std::string late(Scene& scene, Words& words) {
  const Operation& operation = named_operation(scene, words);
  const auto probe = late_probe_for(operation, scene.routes);
  if (!probe) {
    return why_unprobed(operation, scene.routes);
  }
  obey(scene, arm_late(operation, *probe));
  Rivals rivals(scene.routes);
  rivals.watch(operation, probe->plan);
  for (const auto& [id, other] : scene.ledger.operations) {
    if (rivals.is_concerned_by(other)) {
      rivals.note(other);
    }
  }
  obey(scene, clear_late(operation, rivals.take_clearances().at(0), scene.ledger.context.now));
  const ProbePlan& plan = operation.probe.value().plan;
  const std::string why =
      operation.state() == State::unknown ? why_unprobed(operation, scene.routes) : "";
  return why.empty()
             ? "GET " + plan.target + (plan.match.empty() ? "" : " for " + plan.match[0].value)
             : why;
}

}  // namespace

const std::map<std::string_view, Verb>& operator_verbs() {
  static const std::map<std::string_view, Verb> table{
      {"resolve_all", resolve_all},
      {"abandon", abandon},
      {"forget", forget},
      {"evidence", evidence},
      {"give_probe", give_probe},
      {"arm", arm},
      {"late", late},
  };
  return table;
}

}  // namespace picket::test::transcript
