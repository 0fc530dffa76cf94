#include "policy/state/labels.hpp"

#include <algorithm>
#include <limits>

namespace picket {
namespace {

// The names that are not made from a digest.
constexpr std::uint64_t alias_label = 0;
constexpr std::uint64_t write_label = 1;
constexpr std::uint64_t heard_label = 2;
constexpr std::uint64_t read_label = 3;

// Among the labels with a fingerprint. No search for identical writes reaches it.
constexpr std::int64_t redirected_rank = 1;

constexpr std::int64_t any_rank = std::numeric_limits<std::int64_t>::max();

std::uint64_t in_round(std::uint64_t name, std::int64_t round) {
  return name + static_cast<std::uint64_t>(round);
}

std::uint64_t with_fingerprint(std::uint64_t name, const Digest& fingerprint) {
  return name ^ static_cast<std::uint64_t>(fingerprint.brief());
}

LabelSearch oldest_of(const Fence& task, std::uint64_t name, std::int64_t below, std::size_t limit,
                      OperationId after = OperationId::none) {
  return {topic_of(task.name), name, LabelSearch::Kind::oldest_below, below, after, limit};
}

LabelSearch newest_of(const Fence& task, std::uint64_t name, std::int64_t rank) {
  return {topic_of(task.name), name, LabelSearch::Kind::newest_at, rank};
}

/// The latest claim that has heard of this write of a step.
Token heard_by(const Operation& write) {
  const StepWrite& step = known(write.step);
  const bool is_resent = !write.completed_at && write.has_attempt(State::unknown);
  return is_resent ? step.said_by : std::max(step.had_by, step.said_by);
}

/// Whether it is a write of a step, and has not been forgotten.
bool counts_in_step(const Operation& operation) {
  return operation.step &&
         !(operation.step->is_carried_over && operation.completed_at && operation.doubt.empty());
}

}  // namespace

std::vector<Label> labels_of(const Operation& operation) {
  std::vector<Label> labels;
  if (!operation.step && !operation.read && !operation.follows_reads) {
    return labels;
  }
  const Topic task = topic_of(*operation.fence());
  const auto add = [&](std::uint64_t name, std::int64_t rank) {
    labels.push_back({task, name, rank, operation.id});
  };
  const std::uint64_t step =
      operation.step ? in_round(operation.step->name, operation.step->round) : 0;
  if (operation.state() == State::not_applied) {
    if (operation.step && operation.own_redirect() != nullptr) {
      add(with_fingerprint(step, operation.identity.fingerprint), redirected_rank);
    }
    return labels;
  }
  if (const std::optional<RecordedRead>& read = operation.read) {
    add(in_round(read->name, read->round), number(read->had_by));
    add(read_label, read->round);
  }
  if (operation.follows_reads) {
    add(write_label, 0);
  }
  if (counts_in_step(operation)) {
    add(step, number(heard_by(operation)));
    add(with_fingerprint(step, operation.identity.fingerprint), 0);
    if (operation.follows_reads) {
      add(heard_label, number(heard_by(operation)));
    }
  }
  for (const Alias& alias : operation.step ? operation.step->aliases : std::span<const Alias>()) {
    labels.push_back({topic_of(alias.key_hash), alias_label, 0, operation.id});
  }
  std::ranges::sort(labels);
  return labels;
}

bool LabelSearch::finds(const Label& label) const {
  return label.group == group && label.name == name && label.operation > after &&
         (kind == Kind::newest_at ? label.rank == rank : label.rank < rank);
}

std::vector<const Operation*> Lookup::operations(const LabelSearch& search) {
  std::vector<const Operation*> found;
  for (const OperationId id : find(search)) {
    const Operation* const each = operation(id);
    if (each != nullptr && std::ranges::any_of(labels_of(*each), [&](const Label& label) {
          return search.finds(label);
        })) {
      found.push_back(each);
    }
  }
  return found;
}

const Operation* Lookup::first(const LabelSearch& search) {
  const std::vector<const Operation*> found = operations(search);
  return found.empty() ? nullptr : found.front();
}

LabelSearch with_alias(const Digest& key_hash) {
  return {topic_of(key_hash), alias_label, LabelSearch::Kind::newest_at};
}

LabelSearch writes_of_step(const Fence& task, std::uint64_t step, std::size_t limit) {
  return oldest_of(task, in_round(step, task.as_task().memory.steps_round), any_rank, limit);
}

LabelSearch unheard_writes(const Fence& task, std::uint64_t step, std::size_t limit) {
  return oldest_of(task, in_round(step, task.as_task().memory.steps_round), number(task.token),
                   limit);
}

LabelSearch identical_writes(const Fence& task, std::uint64_t step, const Digest& fingerprint,
                             std::size_t limit) {
  const std::uint64_t name = in_round(step, task.as_task().memory.steps_round);
  return oldest_of(task, with_fingerprint(name, fingerprint), redirected_rank, limit);
}

LabelSearch last_redirected(const Fence& task, std::uint64_t step, const Digest& fingerprint) {
  const std::uint64_t name = in_round(step, task.as_task().memory.steps_round);
  return newest_of(task, with_fingerprint(name, fingerprint), redirected_rank);
}

LabelSearch last_write(const Fence& task) { return newest_of(task, write_label, 0); }

LabelSearch last_heard_write(const Fence& task) {
  return newest_of(task, heard_label, number(task.token));
}

LabelSearch last_answer_had(const Fence& task, std::uint64_t read) {
  return newest_of(task, in_round(read, task.as_task().memory.reads_round), number(task.token));
}

LabelSearch next_answer(const Fence& task, std::uint64_t read, OperationId after) {
  return oldest_of(task, in_round(read, task.as_task().memory.reads_round), number(task.token), 1,
                   after);
}

LabelSearch reads_before_round(const Fence& task, std::int64_t round, OperationId after,
                               std::size_t limit) {
  return oldest_of(task, read_label, round, limit, after);
}

}  // namespace picket
