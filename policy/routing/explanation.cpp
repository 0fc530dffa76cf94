#include "policy/routing/explanation.hpp"

#include <fmt/core.h>

#include "policy/base/spelling.hpp"
#include "policy/routing/answer.hpp"
#include "policy/routing/read.hpp"

namespace picket {
namespace {

using Remarks = std::vector<Remark>;

std::string title_of(const Route& route, const Routes& routes) {
  if (&route == &routes.defaults) {
    return route.origin ? "[[origin]] " + route.origin->text() : "[defaults]";
  }
  return fmt::format("route {}, {}", &route - routes.listed.data() + 1, route.name());
}

/// The first test of each table that fails.
std::string failures_of(const Condition& condition, const Template::Input& message) {
  std::vector<std::string_view> names;
  for (const Condition::Table& table : condition.tables) {
    const auto failed = std::ranges::find_if(table.tests, [&](const Condition::Test& test) {
      const auto holds = test.holds(message);
      return holds && !*holds;
    });
    names.emplace_back(failed != table.tests.end() ? std::string_view(failed->name) : "status");
  }
  return join(names, " or on ");
}

std::string why_passed_over(const Route& route, const Request& request, const Parts& parts) {
  Place place{request.place.target};
  if (!place.try_path(route, place.target.with_encoded_slashes())) {
    return "its path does not match";
  }
  if (!route.serves(request.head.method)) {
    return "its methods do not have " + request.head.method;
  }
  return route.when ? "its when does not hold on " + failures_of(*route.when, {parts, place})
                    : "the request acts on the paths of a later route";
}

void explain_route(const Request& request, const Parts& parts, const Routes& routes,
                   Remarks& remarks) {
  for (const Route& route : routes.listed) {
    if (&route == request.place.route) {
      break;
    }
    remarks.push_back({"passed over", fmt::format("{}: {}", title_of(route, routes),
                                                  why_passed_over(route, request, parts))});
  }
  remarks.push_back(
      {request.place.gap ? "stopped at" : "taken by", title_of(request.route(), routes)});
}

void explain_intent(const Request& request, const Intent& intent, Remarks& remarks) {
  const Route& route = request.route();
  remarks.push_back({"upstream", route.upstream.url()});
  for (std::size_t index = 0; index < route.set_headers.size(); ++index) {
    remarks.push_back({"sets header", std::string(route.set_headers[index].name)});
  }
  if (intent.is_operation()) {
    remarks.push_back({"kind", "a write, which is recorded as an operation"});
  } else if (intent.is_write) {
    remarks.push_back({"kind", "a write with no key and no fence, which just passes"});
  } else {
    remarks.push_back({"kind", intent.needs_ledger() ? "a read, whose token is checked"
                                                     : "a read, which just passes"});
  }
  for (const Guard& guard : intent.guards) {
    remarks.push_back({"fence", guard.fence.text});
  }
  if (intent.key) {
    remarks.push_back({"key", intent.key->text});
  }
  if (intent.step) {
    remarks.push_back({"step", intent.step->text});
  }
  if (intent.recorded_read) {
    remarks.push_back({"recorded", "for its task, if the token is a claim's"});
  }
  if (route.probe && intent.is_operation() && !request.is_observed) {
    remarks.push_back({"probe", intent.probe
                                    ? "GET " + intent.probe->target
                                    : "none, as its URL cannot be built from the request"});
  }
}

std::string judgement_of(const Request& request, const Response& response) {
  Answer answer(request, response.head);
  answer.append(response.body);
  const Outcome outcome = judge(request, answer);
  const std::string_view state =
      outcome.sequel == Sequel::pending ? "pending" : spell(outcome.state);
  const auto rule = rule_for(request, answer);
  if (!rule) {
    return fmt::format("{}, as an outcome rule cannot read it: {}", state, rule.error().cause);
  }
  if (*rule != nullptr) {
    return fmt::format("{}, by outcome rule {}", state,
                       *rule - request.route().outcomes.data() + 1);
  }
  return fmt::format("{}, by the rules for statuses and the protocol{}", state,
                     request.route().outcomes.empty() ? "" : ", as no outcome rule holds");
}

}  // namespace

Remarks explain(const RequestHead& head, std::string_view body,
                const std::optional<Response>& answer, const Routes& routes,
                std::span<const Secret> secrets) {
  // As the gateway gives it to the rules, which compare a large one by its digest.
  const bool is_visible = body.size() <= Body::max_visible;
  const Body received{body.size(), is_visible ? body : "", sha256(body)};
  const auto [request, intent, next] = read_request(head, received, routes, secrets);

  Remarks remarks;
  if (!request.origin.empty()) {
    remarks.push_back({"origin", request.origin});
  }
  if (request.place.route != nullptr) {
    explain_route(request, Parts(request.head.headers, received), routes.for_target(head.target),
                  remarks);
  }
  if (request.is_observed) {
    remarks.push_back({"mode", "observe: it is forwarded, whatever follows here"});
  }
  if (const auto* const refusal = std::get_if<Refusal>(&next)) {
    const CodeInfo& row = info(refusal->code);
    remarks.push_back({"refused", fmt::format("{} {}: {}", row.status, row.name, refusal->cause)});
    return remarks;
  }
  if (const auto* const own = std::get_if<Response>(&next)) {
    remarks.push_back({"answered", fmt::format("{}, by picket itself", own->head.status)});
    return remarks;
  }
  explain_intent(request, intent, remarks);
  if (answer) {
    remarks.push_back({"answer", intent.is_operation()
                                     ? judgement_of(request, *answer)
                                     : "only relayed, as the request is no operation"});
  }
  return remarks;
}

}  // namespace picket
