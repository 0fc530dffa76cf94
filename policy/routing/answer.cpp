#include "policy/routing/answer.hpp"

namespace picket {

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

State judge(const Request& request, const Answer& answer) {
  if (const auto state = request.protocol().judge(request, answer)) {
    return *state;
  }
  const Route& route = request.route();
  const ResponseHead& head = answer.head;
  if (head.status == 503 && head.headers.has("Retry-After")) {
    return State::not_applied;
  }
  const StatusSet::Match no_effect = route.not_applied_on.match(head.status);
  const StatusSet::Match doubt = route.unknown_on.match(head.status);
  if (no_effect > doubt) {
    return State::not_applied;
  }
  return doubt == StatusSet::Match::none ? State::completed : State::unknown;
}

}  // namespace picket
