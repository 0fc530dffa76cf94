#include "policy/routing/answer.hpp"

#include <fmt/core.h>

namespace picket {
namespace {

/// The server does not speak the request, or a gateway could not reach it, or it is overloaded.
constexpr auto never_taken_up = std::to_array<unsigned>({501, 505, 521, 523, 525, 526, 529, 530});

/// Gateways send these after they have forwarded a request.
constexpr auto given_up_on = std::to_array<unsigned>({408, 499, 520, 522, 524});

Result<const OutcomeRule*, Gap> first_rule(const Request& request, unsigned status,
                                           const Parts& answer) {
  const Place nowhere{.route = &request.route()};  // so that no part is taken from the query
  for (const OutcomeRule& rule : request.route().outcomes) {
    const auto holds = rule.when.holds({answer, nowhere}, status);
    if (!holds) {
      return holds.error();
    }
    if (*holds) {
      return &rule;
    }
  }
  return nullptr;
}

Outcome outcome_of(Meaning meaning, const Outcome& no_effect) {
  if (meaning == Meaning::completed || meaning == Meaning::pending) {
    return {State::completed, meaning == Meaning::pending ? Sequel::pending : Sequel::none};
  }
  return meaning == Meaning::not_applied ? no_effect : Outcome{State::unknown};
}

/// Empty if the rules have read all that they must.
std::string why_unread(const Request& request, const Answer& answer) {
  const auto rule = rule_for(request, answer);
  return rule || answer.awaits_result()
             ? ""
             : fmt::format("the upstream answered {}, but the route's rules cannot judge that: {}",
                           answer.head.status, rule.error().cause);
}

}  // namespace

Answer::Answer(const Request& request, ResponseHead its_head)
    : head(std::move(its_head)), interest_(request.protocol().interest(request, head)) {
  if (!request.route().outcomes.empty() && interest_.is_result == nullptr &&
      !first_rule(request, head.status, Parts(head.headers, {.is_awaited = true}))) {
    interest_.bytes = Body::max_visible;
  }
}

void Answer::append(std::string_view piece) {
  parts_.reset();
  size_ += piece.size();
  start_ += piece.substr(0, interest_.bytes - start_.size());
  if (interest_.is_result != nullptr && !result_) {
    events_.read(piece, [this](std::string_view data) {
      if (const auto event = ExactJson::parse(data);
          !result_ && event && interest_.is_result(*event)) {
        result_ = *event;
      }
    });
  }
}

Result<const OutcomeRule*, Gap> rule_for(const Request& request, const Answer& answer) {
  if (!answer.result()) {
    return first_rule(request, answer.head.status, answer.parts());
  }
  // So one rule serves, whether the result comes by itself or in a stream.
  const std::string result = known(answer.result()).dump();
  return first_rule(request, answer.head.status,
                    Parts(answer.head.headers, {result.size(), result}));
}

Outcome judge(const Request& request, const Answer& answer) {
  const Route& route = request.route();
  const ResponseHead& head = answer.head;
  const bool is_redirect = head.status == 307 || head.status == 308;
  const Outcome no_effect{State::not_applied, is_redirect ? Sequel::redirect : Sequel::none};
  if (!route.outcomes.empty()) {
    if (const auto rule = rule_for(request, answer); !rule || *rule != nullptr) {
      return outcome_of(rule ? (*rule)->is : Meaning::unknown, no_effect);
    }
  }
  if (route.unknown_on.names(head.status) || route.not_applied_on.names(head.status)) {
    return route.unknown_on.names(head.status) ? Outcome{State::unknown} : no_effect;
  }
  if (is_redirect || std::ranges::count(never_taken_up, head.status) > 0) {
    return no_effect;
  }
  // A 500 is replayed so that its client tries a new key, and some have none to try.
  if (std::ranges::count(given_up_on, head.status) > 0 ||
      (head.status == 500 && route.builds_keys())) {
    return {State::unknown};
  }
  if (const auto outcome = request.protocol().judge(request, answer)) {
    return *outcome;
  }
  const StatusSet::Match doubt = route.unknown_on.match(head.status);
  if ((head.status == 503 && head.headers.has("Retry-After")) ||
      route.not_applied_on.match(head.status) > doubt) {
    return no_effect;
  }
  return {doubt == StatusSet::Match::none ? State::completed : State::unknown};
}

Report report_of(const Request& request, const Answer& answer, bool is_whole) {
  const Outcome outcome = is_whole ? judge(request, answer) : Outcome{State::unknown};
  return {.state = outcome.state,
          .status = answer.head.status,
          .cause = is_whole && outcome.state == State::unknown ? why_unread(request, answer) : "",
          .sequel = outcome.sequel,
          .round = request.call.round,
          .call = outcome.state == State::unknown ? request.protocol().name_call(request, answer)
                                                  : std::nullopt};
}

Report report_of_resumed(const Request& request, const Answer& answer) {
  Report report = report_of(request, answer, true);
  if (std::string event = "data: " + known(answer.result()).dump() + "\n\n";
      event.size() <= request.route().max_recorded) {
    report.response =
        std::make_shared<const Response>(Response{recorded_head(answer.head), std::move(event)});
  }
  return report;
}

}  // namespace picket
