#include "policy/routing/answer.hpp"

namespace picket {
namespace {

/// The server does not speak the request, or a gateway could not reach it, or it is overloaded.
constexpr auto never_taken_up = std::to_array<unsigned>({501, 505, 521, 523, 525, 526, 529, 530});

/// Gateways send these after they have forwarded a request.
constexpr auto given_up_on = std::to_array<unsigned>({408, 499, 520, 522, 524});

}  // namespace

void Answer::append(std::string_view piece) {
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

Outcome judge(const Request& request, const Answer& answer) {
  const Route& route = request.route();
  const ResponseHead& head = answer.head;
  const bool is_redirect = head.status == 307 || head.status == 308;
  const Outcome no_effect{State::not_applied, is_redirect ? Sequel::redirect : Sequel::none};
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
