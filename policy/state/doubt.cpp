#include "policy/state/doubt.hpp"

#include <algorithm>
#include <set>

#include "policy/base/sort_unique.hpp"

namespace picket {
namespace {

/// These lists are in records that must stay small. A task cannot be completed while its claims
/// have more doubts about steps than there is room for, so those have more, and their own.
constexpr std::ptrdiff_t most_doubts = 32;
constexpr std::ptrdiff_t most_step_doubts = 1000;
constexpr std::size_t most_doubters = 256;

bool is_live_claim(const Fence& fence, Token token, Time now) {
  return fence.task && fence.token == token && fence.task->is_leased(now);
}

/// A token is the claim of one task at most.
const Fence* task_asking(const Asking& asking) {
  const auto found = std::ranges::find_if(asking.fences, [&](const FenceView& view) {
    return view.fence != nullptr && is_live_claim(*view.fence, asking.intent.token, asking.now);
  });
  return found != asking.fences.end() && !asking.intent.is_observed ? found->fence : nullptr;
}

bool doubts_request(const Task& task, const Digest& request) {
  return std::ranges::count(task.claim.doubts, request, &Doubt::request) > 0 && request != Digest{};
}

// Each of these four returns whether it has changed anything.

bool add_doubt(Task& task, const Doubt& doubt) {
  std::vector<Doubt>& doubts = task.claim.doubts;
  const auto same = std::ranges::find_if(doubts, [&](const Doubt& each) {
    return each.operation == doubt.operation && each.request == doubt.request;
  });
  if (same != doubts.end()) {
    return std::exchange(*same, doubt) != doubt;
  }
  if (std::ranges::count(doubts, doubt.is_of_step, &Doubt::is_of_step) <
      (doubt.is_of_step ? most_step_doubts : most_doubts)) {
    doubts.push_back(doubt);
    return true;
  }
  Doubt& last =
      *std::ranges::find(doubts.rbegin(), doubts.rend(), doubt.is_of_step, &Doubt::is_of_step);
  const Doubt rest{
      .operation = last.operation, .is_of_step = last.is_of_step, .stands_for_more = true};
  return std::exchange(last, rest) != rest;
}

bool end_doubts(Task& task, const Digest& request, OperationId answered_by) {
  const auto is_answered = [&](const Doubt& doubt) {
    return doubt.request == request && (!doubt.is_unknown || doubt.operation == answered_by);
  };
  return request != Digest{} && std::erase_if(task.claim.doubts, is_answered) > 0;
}

bool note_known(Task& task, OperationId write) {
  bool has_changed = false;
  for (Doubt& doubt : task.claim.doubts) {
    has_changed =
        (doubt.operation == write && std::exchange(doubt.is_unknown, false)) || has_changed;
  }
  return has_changed;
}

bool add_doubter(Operation& operation, const FenceName& task) {
  if (operation.doubters.size() >= most_doubters ||
      std::ranges::count(operation.doubters, task) > 0) {
    return false;
  }
  operation.doubters.push_back(task);
  return true;
}

std::optional<LooseWrite> as_loose(const Operation& write) {
  if (!write.step || write.completed_at) {
    return std::nullopt;
  }
  const bool is_left = write.has_attempt(State::in_flight) && write.step->had_by == Token::none;
  return is_left || write.has_attempt(State::unknown)
             ? std::optional(LooseWrite{write.id, write.step->said_by})
             : std::nullopt;
}

/// What a change of an operation has told, and to whom.
struct News {
  std::optional<Token> unknown_to;
  std::optional<Token> completed_to;
  bool is_resolved = false;  // by a verdict, a probe or a late answer
  bool has_completed = false;
};

News news_of(const Operation& before, const Operation& after) {
  const auto resolved_at = [](const Operation& it) {
    return it.resolution ? std::optional(std::pair(it.resolution->at, it.resolution->is_applied))
                         : std::nullopt;
  };
  News news{.is_resolved = resolved_at(before) != resolved_at(after),
            .has_completed = after.completed_at && !before.completed_at};
  for (const Attempt& attempt : after.attempts) {
    const auto was = std::ranges::find(before.attempts, attempt.id, &Attempt::id);
    if (was == before.attempts.end()) {
      continue;
    }
    const bool is_overdue = after.overdue_attempt == attempt.id.number;
    const bool turns_overdue = is_overdue && before.overdue_attempt != attempt.id.number;
    const bool is_reported = attempt.is_reported && !was->is_reported;
    const bool is_clear = !attempt.is_open() || after.is_pending;
    if (turns_overdue || (is_reported && !is_clear)) {
      news.unknown_to = attempt.token;
    } else if (is_reported && !is_overdue && attempt.state != State::not_applied) {
      news.completed_to = attempt.token;
    }
    const bool is_late = is_overdue || was->state != State::in_flight;
    const bool is_closed = was->is_open() && !attempt.is_open();
    news.is_resolved =
        news.is_resolved || (is_clear && is_late && (is_reported || turns_overdue || is_closed));
  }
  // A result that comes on another connection closes an attempt that has been reported.
  news.is_resolved = news.is_resolved || (news.has_completed && !news.completed_to);
  return news;
}

}  // namespace

std::vector<OperationId> in_doubt(const Fence& task, Doubts which) {
  std::set<OperationId> ids;
  for (const Doubt& doubt : task.as_task().claim.doubts) {
    if (which == Doubts::all || doubt.is_of_step) {
      ids.insert(doubt.operation);
    }
  }
  for (const LooseWrite& write : task.as_task().memory.loose) {
    if (write.said_by != task.token) {
      ids.insert(write.operation);
    }
  }
  return {ids.begin(), ids.end()};
}

void note_refused(const Asking& asking, Code code, const Operation& holder, Changes& changes) {
  constexpr std::array doubtful{Code::outcome_unknown, Code::key_reused, Code::response_gone,
                                Code::maybe_done};
  const Fence* const task = task_asking(asking);
  if (task == nullptr || std::ranges::count(doubtful, code) == 0) {
    return;
  }
  if (Fence changed = *task;
      add_doubt(changed.as_task(), {holder.id, asking.intent.identity.fingerprint,
                                    code == Code::outcome_unknown, holder.step.has_value()})) {
    changes.fences.push_back(std::move(changed));
  }
  if (!holder.is_behind(task->name)) {
    if (Operation changed = holder; add_doubter(changed, task->name)) {
      changes.operations.push_back(std::move(changed));
    }
  }
}

void note_replayed(const Asking& asking, OperationId write, Changes& changes) {
  const Digest& request = asking.intent.identity.fingerprint;
  if (const Fence* const task = task_asking(asking);
      task != nullptr && doubts_request(task->as_task(), request)) {
    if (Fence changed = *task; end_doubts(changed.as_task(), request, write)) {
      changes.fences.push_back(std::move(changed));
    }
  }
}

void note_sent(const Asking& asking, Operation& operation) {
  if (const Fence* const task = task_asking(asking);
      task != nullptr && doubts_request(task->as_task(), asking.intent.identity.fingerprint)) {
    add_doubter(operation, task->name);
  }
}

Changes note_overdue(Operation operation, const Ticket& ticket) {
  if (std::ranges::count(operation.attempts, ticket.attempt, &Attempt::id) == 0 ||
      operation.overdue_attempt >= ticket.attempt.number) {
    return {};
  }
  operation.overdue_attempt = ticket.attempt.number;
  if (operation.step) {
    operation.step->had_by = Token::none;
  }
  return {.operations = {std::move(operation)}};
}

bool track_loose(Task& task, const Operation& write) {
  std::vector<LooseWrite>& all = task.memory.loose;
  const auto place = std::ranges::find(all, write.id, &LooseWrite::operation);
  const std::optional<LooseWrite> loose = as_loose(write);
  if (loose == (place != all.end() ? std::optional(*place) : std::nullopt)) {
    return false;
  }
  if (place != all.end()) {
    all.erase(place);
  }
  if (loose) {
    all.push_back(*loose);
  }
  return true;
}

std::vector<FenceName> followers_of(const Operation& before, const Operation& after) {
  const News news = news_of(before, after);
  if (after.is_observed || !(news.unknown_to || news.completed_to || news.is_resolved ||
                             news.has_completed || as_loose(before) != as_loose(after))) {
    return {};
  }
  std::vector<FenceName> fences = after.doubters;
  for (const Attempt& attempt : after.attempts) {
    fences.insert(fences.end(), attempt.fences.begin(), attempt.fences.end());
  }
  sort_unique(fences);
  return fences;
}

std::optional<Fence> follow(Fence task, const Operation& before, const Operation& after, Time now) {
  const News news = news_of(before, after);
  Task& it = task.as_task();
  bool has_changed = false;
  if (news.unknown_to && is_live_claim(task, *news.unknown_to, now)) {
    has_changed =
        add_doubt(it, {after.id, after.identity.fingerprint, true, after.step.has_value()});
  } else if (news.completed_to && is_live_claim(task, *news.completed_to, now)) {
    has_changed = end_doubts(it, after.identity.fingerprint, after.id);
  }
  if (after.step && *after.fence() == task.name) {
    has_changed = track_loose(it, after) || has_changed;
  }
  if ((news.is_resolved || news.has_completed) && it.is_leased(now)) {
    has_changed = note_known(it, after.id) || has_changed;
  }
  // A resend may complete a write that blocks the task, and then no verdict is to come.
  const bool is_freed = news.has_completed && it.stuck.blocks() &&
                        std::ranges::count(it.stuck.operations, after.id) > 0;
  if ((news.is_resolved || is_freed) && it.stuck.claims > 0) {
    it.stuck = {};
    has_changed = true;
  }
  return has_changed ? std::optional(std::move(task)) : std::nullopt;
}

}  // namespace picket
