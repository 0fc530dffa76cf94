#include "policy/routing/probe_plan.hpp"

namespace picket {
namespace {

constexpr std::size_t most_bytes = 8 * kib;

}  // namespace

std::optional<ProbePlan> plan_probe(const Parts& request, const Place& place,
                                    const FenceName* fence) {
  const std::optional<ProbeRule>& rule = place.route->probe;
  return rule ? plan_probe(*rule, request, place, fence) : std::nullopt;
}

std::optional<ProbePlan> plan_probe(const ProbeRule& rule, const Parts& request, const Place& place,
                                    const FenceName* fence) {
  const auto target = rule.get.expand({request, place, fence, true});
  if (!target || target->size() > most_bytes) {
    return std::nullopt;
  }
  // No encoding keeps a server from reading a value of ".." as a step upwards.
  if (const auto parsed = Target::parse(*target); !parsed || parsed->has_dot_segment()) {
    return std::nullopt;
  }
  const auto& origin = place.route->origin;
  ProbePlan plan{.upstream = place.route->upstream.url(),
                 .target = origin ? origin->url(place.target.authority) + *target : *target,
                 .applied_if = rule.applied_if};
  plan.url_hash = sha256(plan.upstream + plan.target);
  for (const auto& [pointer, pattern] : rule.match) {
    const auto value = pattern.expand({request, place, fence});
    if (!value || value->size() > most_bytes) {
      plan.match.clear();
      break;
    }
    plan.match.push_back({pointer.text, *value});
  }
  return plan;
}

}  // namespace picket
