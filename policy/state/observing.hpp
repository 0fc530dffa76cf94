#pragma once

#include "policy/state/admission.hpp"

namespace picket {

// A route with mode = "observe" goes through the same rules as any other, but on shadows of its
// fences and keys, and its requests are forwarded whatever the rules say.

/// No real fence can have such a name.
inline FenceName shadow_of(const FenceName& fence) { return {"\x01shadow/" + fence.text}; }

/// What enforcing would do with this decision, as a word for logs and metrics.
inline std::string_view what_it_would_do(const Checked<Admission>& admission) {
  if (admission) {
    return admission->kind == Admission::Kind::replay ? "replay" : "forward";
  }
  const Code code = admission.error().code;
  return code == Code::in_flight || code == Code::fence_draining ? "wait" : info(code).name;
}

/// Whether an observed request passes against this decision. It cannot if some of its body is lost,
/// and observing opens no route to strangers.
inline bool is_overruled(const Checked<Admission>& admission, bool is_body_intact) {
  return admission ? admission->kind == Admission::Kind::replay
                   : is_body_intact && admission.error().code != Code::unauthorized;
}

}  // namespace picket
