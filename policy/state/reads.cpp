#include "policy/state/reads.hpp"

#include "policy/state/fencing.hpp"
#include "policy/state/retention.hpp"

namespace picket {
namespace {

OperationId id_or_none(const Operation* operation) {
  return operation != nullptr ? operation->id : OperationId::none;
}

Ruling<bool> drop_reads(const Fence& task, std::int64_t before_round, OperationId after,
                        Lookup& lookup) {
  constexpr std::size_t most_at_once = 64;
  Changes changes;
  for (const Operation* const read :
       lookup.operations(reads_before_round(task, before_round, after, most_at_once))) {
    if (*read->fence() == task.name) {
      changes.forgotten_operations.push_back(read->id);
    }
  }
  return {changes.forgotten_operations.size() == most_at_once, std::move(changes)};
}

}  // namespace

bool is_worth_recording(unsigned status) {
  return status / 100 == 2 || status == 404 || status == 410;
}

const Operation* recorded_answer(std::uint64_t read, const Fence& task, Lookup& lookup, Time now) {
  const Operation* next = lookup.first(next_answer(task, read, OperationId::none));
  if (next != nullptr) {
    // One who asks again wants to see what has changed, and so nothing from before its own writes.
    if (const Operation* const had = lookup.first(last_answer_had(task, read))) {
      const OperationId write = id_or_none(lookup.first(last_heard_write(task)));
      next = next->id > std::max(had->id, write)
                 ? next
                 : lookup.first(next_answer(task, read, std::max(had->id, write)));
    }
  }
  return next != nullptr && keeps_response(*next, now) ? next : nullptr;
}

Changes record_read(const AnsweredRead& read, const FenceView& view, const Context& context) {
  const Token token = read.intent.token;
  if (check_token(view, token, true, context.now)) {
    return {};
  }
  const TaskMemory& memory = view.task()->memory;
  const Attempt attempt{.id = {1, context.node, context.now},
                        .token = token,
                        .fences = {view.name},
                        .state = State::completed,
                        .ended_at = context.now,
                        .is_reported = true};
  Operation answer{.id = OperationId{number(context.last.operation) + 1},
                   .is_observed = true,
                   .created_at = context.now,
                   .keep_response = read.keep,
                   .keep_key = read.keep,
                   .attempts = {attempt},
                   .completed_at = context.now,
                   .status = read.response->head.status,
                   .has_response = true};
  answer.read = {known(read.intent.recorded_read), memory.reads_round, token};
  Changes changes{.responses = {{answer.id, read.response}}};
  changes.operations.push_back(std::move(answer));
  if (!memory.has_reads) {
    changes.fences.emplace_back(*view.fence).as_task().memory.has_reads = true;
  }
  return changes;
}

Ruling<bool> drop_unused_reads(const Holder& holder, const FenceView& view, Lookup& lookup,
                               Time now) {
  if (check_holder(holder, view, now) || !view.task()->memory.has_reads) {
    return {false};
  }
  const Fence& task = *view.fence;
  return drop_reads(task, task.as_task().memory.reads_round + 1,
                    id_or_none(lookup.first(last_write(task))), lookup);
}

Ruling<bool> drop_forgotten_reads(const FenceView& view, Lookup& lookup) {
  if (view.task() == nullptr) {
    return {false};
  }
  return drop_reads(*view.fence, view.task()->memory.reads_round, OperationId::none, lookup);
}

}  // namespace picket
