#include "policy/state/steps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "policy/base/spelling.hpp"
#include "policy/state/doubt.hpp"
#include "policy/state/fencing.hpp"
#include "policy/state/retries.hpp"

namespace picket {
namespace {

using Writes = std::vector<const Operation*>;

constexpr std::size_t most_listed = 100;
constexpr std::size_t most_identical = 256;
constexpr std::size_t most_aliases = 32;
constexpr std::size_t most_loose = 1000;

const Operation* first_in_state(const Writes& writes, State state) {
  const auto found = std::ranges::find(writes, state, &Operation::state);
  return found != writes.end() ? *found : nullptr;
}

/// A model may see nothing of a refusal but its text, so that has the start of the first writes
/// too.
Match refuse_as_maybe_done(std::string_view how, const Writes& writes) {
  constexpr std::size_t most_told = 3;
  std::string told;
  Json listed = Json::array();
  for (const Operation* const write : writes) {
    const StepWrite& step = known(write->step);
    if (listed.size() < most_told) {
      told += fmt::format("{}{} ({} {} {})", told.empty() ? "" : ", ", to_string(write->id),
                          printable(write->method), quote(write->path),
                          printable(shorten(step.request, 200)));
    }
    listed.push_back({{"id", to_string(write->id)},
                      {"state", spell(write->state())},
                      {"method", write->method},
                      {"path", write->path},
                      {"status", write->status},
                      {"created_at", format_time(write->created_at)},
                      {"request", step.request},
                      {"response", step.response}});
  }
  const std::string cause = fmt::format("nothing was sent, as this task {}: {}{}", how, told,
                                        writes.size() > most_told ? " and more" : "");
  return {.write = writes.front(),
          .refusal = Refusal(Code::maybe_done, cause)
                         .about(writes.front()->id)
                         .with("operations", std::move(listed))};
}

/// For a request with the fingerprint of these writes.
std::optional<Match> match_identical(const Intent& intent, Writes writes) {
  const auto unhad = std::ranges::find_if(writes, [&](const Operation* write) {
    return write->state() != State::completed || known(write->step).had_by != intent.token;
  });
  if (unhad != writes.end() || !intent.key) {
    return Match{unhad != writes.end() ? *unhad : writes.back()};
  }
  // The claim has had them all, so its new key may mean that it wants one more.
  std::erase_if(writes,
                [&](const Operation* write) { return known(write->step).said_by == intent.token; });
  writes.resize(std::min(writes.size(), most_listed));
  if (writes.empty()) {
    return std::nullopt;
  }
  return refuse_as_maybe_done("has made this very write already", writes);
}

/// For a request that may be one of these unheard writes, in other words.
std::optional<Match> match_reworded(OnReworded rule, const Writes& unheard) {
  if (const Operation* const write = first_in_state(unheard, State::in_flight)) {
    return Match{write, true};
  }
  if (unheard.empty() || rule == OnReworded::send) {
    return std::nullopt;
  }
  if (const Operation* const write = first_in_state(unheard, State::unknown)) {
    return Match{write, true};
  }
  return rule == OnReworded::replay
             ? Match{unheard.front(), true}
             : refuse_as_maybe_done("may have made this write already, in other words", unheard);
}

/// A request that was redirected differs from the write that followed, but is no rewording of it.
/// It is not sent again, as the upstream might now carry it out.
std::optional<Match> match_redirected(const Intent& intent, const Fence& task,
                                      const Operation& last_unheard, Lookup& lookup) {
  const Operation* const write =
      lookup.first(last_redirected(task, known(intent.step).name, intent.identity.fingerprint));
  if (write == nullptr || write->id > last_unheard.id) {
    return std::nullopt;
  }
  return Match{.write = write, .redirect = write->own_redirect()};
}

std::optional<Refusal> check_step_limits(const Applicant& applicant, const Fence& task,
                                         std::size_t identical, Lookup& lookup) {
  const Route& route = applicant.route;
  const StepIntent& step = known(applicant.intent.step);
  const auto most = route.on_reworded == OnReworded::replay ? 1 : route.max_per_task;
  if (most && lookup.find(writes_of_step(task, step.name, *most)).size() == *most) {
    return Refusal(
        Code::step_limit,
        fmt::format("this task has used up the step {}, which allows {}", quote(step.text), *most));
  }
  if (identical == most_identical) {
    return Refusal(Code::step_limit,
                   fmt::format("this task has made this very write {} times", identical));
  }
  if (task.as_task().memory.loose.size() >= most_loose) {
    return Refusal(Code::overloaded,
                   fmt::format("{} writes of this task's steps are unknown", most_loose));
  }
  return std::nullopt;
}

bool is_unsettled(const Operation& write, Time now) {
  return !write.completed_at && std::ranges::any_of(write.attempts, [&](const Attempt& attempt) {
    return attempt.state == State::unknown && attempt.holds_until() > now;
  });
}

/// Those of the operations that are writes of the task's steps.
Writes steps_among(const std::set<OperationId>& ids, const FenceName& task, Lookup& lookup) {
  Writes writes;
  for (const OperationId id : ids) {
    if (const Operation* const write = lookup.operation(id);
        write != nullptr && write->step && *write->fence() == task) {
      writes.push_back(write);
    }
  }
  return writes;
}

/// Returns whether the request's key is new to the write.
bool add_alias(Operation& write, const Intent& intent) {
  if (!intent.key || intent.key_hash == write.key_hash || alias_of(write, intent) != nullptr) {
    return false;
  }
  std::vector<Alias>& aliases = known(write.step).aliases;
  // A key that is dropped here is matched again, or refused.
  if (aliases.size() == most_aliases) {
    aliases.erase(aliases.begin());
  }
  aliases.push_back({intent.key_hash, intent.identity});
  return true;
}

std::set<OperationId> holders_of(std::span<const Hold> holds) {
  std::set<OperationId> ids;
  std::ranges::transform(holds, std::inserter(ids, ids.end()), &Hold::operation);
  return ids;
}

}  // namespace

const Operation* under_key(const Applicant& applicant, const Operation* latest, Lookup& lookup,
                           Time now) {
  const Intent& intent = applicant.intent;
  if (!applicant.route.step || !intent.key || (latest != nullptr && binds_key(*latest, now))) {
    return latest;
  }
  const Operation* const write = lookup.first(with_alias(intent.key_hash));
  return write != nullptr && alias_of(*write, intent) != nullptr ? write : latest;
}

Match match_step(const Applicant& applicant, const FenceView& view, Lookup& lookup, Time now) {
  const Intent& intent = applicant.intent;
  if (!intent.step || view.task() == nullptr) {
    return {};
  }
  const Fence& task = *view.fence;
  const StepIntent& step = *intent.step;
  const Writes identical = lookup.operations(
      identical_writes(task, step.name, intent.identity.fingerprint, most_identical));
  const auto same = identical.empty() ? std::nullopt : match_identical(intent, identical);
  if (check_token(view, intent.token, true, now)) {
    // An old claim still gets its retries' answers, on the terms of any replay.
    const bool may_have_it = same && !same->refusal &&
                             (applicant.route.replay_to == ReplayTo::anyone ||
                              same_secret(known(same->write->step).credential, step.credential));
    return may_have_it ? *same : Match{};
  }
  if (same) {
    return *same;
  }
  const Writes unheard = lookup.operations(unheard_writes(task, step.name, most_listed));
  if (auto reworded = match_reworded(applicant.route.on_reworded, unheard)) {
    return match_redirected(intent, task, *unheard.back(), lookup).value_or(std::move(*reworded));
  }
  return {.refusal = check_step_limits(applicant, task, identical.size(), lookup)};
}

void join_step(Operation& write, const Applicant& applicant, const Task& task) {
  const StepIntent& step = known(applicant.intent.step);
  write.step = {.text = step.text,
                .name = step.name,
                .credential = step.credential,
                .request = step.request,
                .round = task.memory.steps_round};
  if (!write.key) {
    invariant(!applicant.spare_key.empty(), "a write of a step comes with a spare key");
    write.key = Key{applicant.spare_key};
    write.key_hash = sha256(applicant.spare_key);
    write.identity.credential = step.credential;
    write.has_spare_key = true;
  }
}

bool note_had(Operation& write, const Intent& intent) {
  const bool has_new_key = add_alias(write, intent);
  return std::exchange(known(write.step).had_by, intent.token) != intent.token || has_new_key;
}

// A claim that has met the write already may mean a second one by a further key.
bool note_matched(Operation& write, const Intent& intent, const Task& task) {
  return write.identity.fingerprint == intent.identity.fingerprint &&
         known(write.step).said_by != intent.token &&
         std::ranges::count(task.claim.doubts, write.id, &Doubt::operation) == 0 &&
         add_alias(write, intent);
}

Changes note_unheard(Operation operation, Token token) {
  if (!operation.step && !operation.read) {
    return {};
  }
  Token& had_by = operation.step ? operation.step->had_by : known(operation.read).had_by;
  if (had_by != token) {
    return {};
  }
  had_by = Token::none;
  return {.operations = {std::move(operation)}};
}

void hear(Fence& task, std::span<const OperationId> ids, Lookup& lookup, Time now,
          Changes& changes) {
  std::set<OperationId> heard(ids.begin(), ids.end());
  for (const Operation* const write : steps_among(heard, task.name, lookup)) {
    if (is_unsettled(*write, now)) {
      heard.erase(write->id);
    } else if (known(write->step).said_by != task.token) {
      Operation& changed = changes.operations.emplace_back(*write);
      known(changed.step).said_by = task.token;
      track_loose(task.as_task(), changed);
    }
  }
  std::erase_if(task.as_task().claim.doubts, [&](const Doubt& doubt) {
    return heard.contains(doubt.operation) && !doubt.stands_for_more;
  });
}

std::optional<Refusal> check_steps_are_sure(const FenceView& view, Lookup& lookup) {
  std::vector<OperationId> ids = in_doubt(*view.fence, Doubts::of_steps);
  for (const Operation* const write : steps_among(holders_of(view.holds), view.name, lookup)) {
    if (write->state() == State::in_flight && known(write->step).said_by != view.fence->token &&
        std::ranges::count(ids, write->id) == 0) {
      ids.push_back(write->id);
    }
  }
  if (ids.empty()) {
    return std::nullopt;
  }
  std::vector<std::string> names;
  std::ranges::transform(ids, std::back_inserter(names), [](auto id) { return to_string(id); });
  return Refusal(Code::conflict,
                 fmt::format("the claim is in doubt about {}", fmt::join(names, ", ")))
      .with("in_doubt", names);
}

void forget_steps(Fence& task, std::span<const Hold> holds, Lookup& lookup, Changes& changes) {
  TaskMemory& memory = task.as_task().memory;
  ++memory.steps_round;
  ++memory.reads_round;
  std::set<OperationId> open = holders_of(holds);
  std::ranges::transform(memory.loose, std::inserter(open, open.end()), &LooseWrite::operation);
  for (const Operation* const write : steps_among(open, task.name, lookup)) {
    if (!write->completed_at) {
      StepWrite& step = known(changes.operations.emplace_back(*write).step);
      step.round = memory.steps_round;
      step.is_carried_over = true;
    }
  }
}

}  // namespace picket
