// The verbs that set the scene, and those of outside fences. To add a verb to any of these files,
// write a function, and give it a row in the table at the end.

#include <algorithm>
#include <utility>
#include <vector>

#include "policy/state/fencing.hpp"
#include "policy/state/outcome.hpp"
#include "policy/state/restore.hpp"
#include "policy/state/retention.hpp"
#include "tests/support/transcript_wording.hpp"

namespace picket::test::transcript {
namespace {

// The scene.

/// after DURATION
std::string pass_time(Scene& scene, Words& words) {
  scene.ledger.context.now += must(parse_duration(words.next()));
  return "ok";
}

/// secret NAME worker|operator [prefix=]
std::string secret(Scene& scene, Words& words) {
  const std::string name = words.next();
  scene.secrets[name] = {name, word_of<Role>(words.next()), words.option("prefix").value_or("")};
  return "ok";
}

/// route [settle=] [on_unknown=], and for a probe:
/// applied_if= [match=POINTER:VALUE,...] [trust_absence=true] [reply=true]
std::string route(Scene& scene, Words& words) {
  scene.route.settle = words.duration("settle").value_or(scene.route.settle);
  scene.route.on_unknown = word_of<OnUnknown>(words.option("on_unknown").value_or("hold"));
  if (const auto applied_if = words.option("applied_if")) {
    scene.route.probe = ProbeRule{.reply = words.option("reply") == "true",
                                  .trust_absence = words.option("trust_absence") == "true"};
    scene.probe = {.applied_if = word_of<AppliedIf>(*applied_if)};
  }
  if (const auto pairs = words.option("match")) {
    for (const std::string_view pair : split(*pairs, ',')) {
      const auto [pointer, value] = cut(pair, ':');
      scene.probe.match.push_back({std::string(pointer), std::string(value)});
    }
  }
  return "ok";
}

/// events: the kind, actor and detail of each since this was last asked.
std::string events(Scene& scene, Words& /*words*/) {
  std::vector<std::string> lines;
  for (const Event& event : std::exchange(scene.ledger.events, {})) {
    std::string& line = lines.emplace_back(spell(event.kind));
    line += event.actor.empty() ? "" : " by " + event.actor;
    line += event.detail.empty() ? "" : " (" + event.detail + ")";
  }
  return lines.empty() ? "none" : fmt::to_string(fmt::join(lines, ", "));
}

/// sweep: removes what has had its time.
std::string sweep(Scene& scene, Words& /*words*/) {
  MemoryLedger& ledger = scene.ledger;
  for (const auto& [name, fence] : ledger.fences) {
    if (ledger.view(name).task() != nullptr) {
      ledger.apply(expire(fence, ledger.context.now));
    }
  }
  for (const auto& [id, operation] : std::map(ledger.operations)) {
    ledger.apply(expire(operation, ledger.context.now));
  }
  return "ok";
}

/// start_over PAUSE: as after a restore, but the counters do not jump.
std::string restart(Scene& scene, Words& words) {
  MemoryLedger& ledger = scene.ledger;
  for (const auto& [name, fence] : ledger.fences) {
    if (fence.task && fence.task->state == TaskState::claimed) {
      ledger.apply(start_over(fence, "restored", ledger.context));
    }
  }
  for (const auto& [id, operation] : ledger.operations) {
    ledger.apply(start_over(operation, ledger.context.now));
  }
  ledger.context.paused_until = ledger.context.now + must(parse_duration(words.next()));
  return "ok";
}

// Outside fences.

FenceMove next_move(Scene& scene, Words& words) {
  return {caller_of(scene, words),
          {words.next()},
          next_token(words),
          words.option("note").value_or("")};
}

/// raise FENCE TOKEN
std::string raise(Scene& scene, Words& words) {
  const FenceMove move = next_move(scene, words);
  const FenceView view = scene.ledger.view(move.fence);
  return carry_out(scene, raise_outside_fence(move, view, scene.ledger.context));
}

/// reset FENCE TOKEN [note=]
std::string reset(Scene& scene, Words& words) {
  const FenceMove move = next_move(scene, words);
  const FenceView view = scene.ledger.view(move.fence);
  return carry_out(scene, reset_outside_fence(move, view, scene.ledger.context.now));
}

}  // namespace

const std::map<std::string_view, Verb>& verbs() {
  static const std::map<std::string_view, Verb> table{
      {"after", pass_time}, {"secret", secret},      {"route", route}, {"events", events},
      {"sweep", sweep},     {"start_over", restart}, {"raise", raise}, {"reset", reset},
  };
  return table;
}

}  // namespace picket::test::transcript
