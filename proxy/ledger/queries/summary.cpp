#include "proxy/ledger/queries/summary.hpp"

#include <set>

#include "policy/base/sort_unique.hpp"
#include "policy/state/resolution.hpp"
#include "policy/state/retention.hpp"

namespace picket::ledger {
namespace {

TaskCounts count_matching(Reader& reader, const TaskFilter& filter, const NameRange& range) {
  const NameFilter& names = filter.names;
  if (!names.name && names.prefix.empty() && names.caller.prefix.empty()) {
    return (filter.pool ? reader.find(&Searches::pool_counts, *filter.pool)
                        : reader.find(&Searches::all_counts))
        .at(0)
        .counts;
  }
  TaskCounts counts;
  std::vector<std::int64_t> found;
  for (std::size_t index = 0; index < counts.groups.size(); ++index) {
    const auto group = static_cast<TaskGroup>(index);
    if (filter.pool) {
      reader.queue(found, &Searches::task_count_of_pool, group, range.from, range.below,
                   *filter.pool);
    } else {
      reader.queue(found, &Searches::task_count, group, range.from, range.below);
    }
  }
  reader.finish();
  std::ranges::copy(found, counts.groups.begin());
  return counts;
}

/// An open task is likely to finish later than a claimed one.
std::optional<FenceName> find_unfinished(Reader& reader, const TaskFilter& filter,
                                         const NameRange& range) {
  for (const TaskGroup group : {TaskGroup::open, TaskGroup::claimed}) {
    const auto found =
        filter.pool
            ? reader.find(&Searches::tasks_of_pool, group, range.from, range.below, 1, *filter.pool)
            : reader.find(&Searches::tasks, group, range.from, range.below, 1);
    if (!found.empty()) {
      return FenceName{found.front().name};
    }
  }
  return std::nullopt;
}

Checked<Summary> read_summary(Reader& reader, const Context& /*context*/,
                              const SummaryFilter& filter) {
  const auto range = range_of(filter.tasks.names);
  if (!range) {
    return range.error();
  }
  if (auto task =
          filter.is_only_at_rest ? find_unfinished(reader, filter.tasks, *range) : std::nullopt) {
    return Summary{.unfinished = std::move(task)};
  }
  return Summary{.counts = count_matching(reader, filter.tasks, *range)};
}

void subtract(TaskCounts& whole, const TaskCounts& part) {
  std::ranges::transform(whole.groups, part.groups, whole.groups.begin(), std::minus());
}

Checked<PoolsCounts> read_pools(Reader& reader, const Context& context, const std::size_t& most) {
  PoolsCounts all{.pools = reader.find(&Searches::pools, most),
                  .rest = reader.find(&Searches::all_counts).at(0).counts};
  std::vector<std::vector<Time>> ready_at(all.pools.size());
  for (std::size_t index = 0; const PoolCounts& pool : all.pools) {
    reader.queue(ready_at[index++], &Searches::first_ready_at, pool.pool);
    subtract(all.rest, pool.counts);
  }
  reader.finish();
  for (std::size_t index = 0; PoolCounts & pool : all.pools) {
    for (const Time since : ready_at[index++]) {
      pool.longest_ready = std::max(context.now - since, Duration{});
    }
  }
  return all;
}

Checked<PoolsCounts> read_visible_pools(Reader& reader, const Context& /*context*/,
                                        const TaskFilter& filter) {
  const auto range = range_of(filter.names);
  if (!range) {
    return range.error();
  }
  PoolsCounts all{.rest = count_matching(reader, filter, *range)};
  for (PoolCounts& pool : reader.find(&Searches::pools, filter.names.limit)) {
    if (!filter.names.caller.prefix.empty()) {
      pool.counts = count_matching(reader, {filter.names, pool.pool}, *range);
    }
    if (!pool.pool.empty() && pool.counts.groups != TaskCounts{}.groups) {
      subtract(all.rest, pool.counts);
      all.pools.push_back(std::move(pool));
    }
  }
  return all;
}

constexpr Cursor from_newest{.is_newest_first = true};

Checked<bool> read_has_writes(Reader& reader, const Context& /*context*/, const FenceName& task) {
  std::vector<OperationId> any;
  reader.queue(any, &Searches::landmarks, task.text, 1);
  reader.queue(any, &Searches::behind_further_fence, from_newest, 1, task.text);
  reader.finish();
  return !any.empty();
}

/// Newest first. Each landmark is one of the writes, so the latest lead to all that are wanted.
std::vector<OperationId> latest_writes(Reader& reader, const FenceName& task) {
  constexpr std::size_t buckets_in_step = 8;
  std::set<std::int64_t, std::greater<>> buckets;
  for (const OperationId id : reader.find(&Searches::landmarks, task.text, most_writes_told)) {
    buckets.insert(number(id) >> bucket_bits);
  }
  std::vector<OperationId> ids;
  for (std::size_t count = 0; const std::int64_t bucket : buckets) {
    reader.queue(ids, &Searches::in_bucket, bucket, task.text);
    if (count++ % buckets_in_step == 0) {
      reader.finish();
      if (ids.size() >= most_writes_told) {
        break;
      }
    }
  }
  reader.queue(ids, &Searches::behind_further_fence, from_newest, most_writes_told, task.text);
  reader.finish();
  sort_unique(ids, std::greater());
  ids.resize(std::min(ids.size(), most_writes_told));
  return ids;
}

Checked<std::vector<Operation>> read_writes(Reader& reader, const Context& context,
                                            const TaskName& name) {
  std::vector<Operation> writes =
      reader.load({.operations = latest_writes(reader, name.task)}, never).operations;
  std::erase_if(writes, [&](const Operation& write) {
    return !may_see(name.caller, write) || context.now >= expires_at(write);
  });
  for (Operation& write : writes) {
    write.request.reset();
    write.probe.reset();
    write.detours.clear();
  }
  std::ranges::sort(writes, {}, &Operation::id);
  return writes;
}

}  // namespace

const Query<Summary, SummaryFilter> summarize{read_summary, Subject::counts};
const Query<PoolsCounts, std::size_t> count_pools{read_pools, Subject::counts};
const Query<PoolsCounts, TaskFilter> list_pools{read_visible_pools, Subject::counts};
const Query<bool, FenceName> has_writes{read_has_writes, Subject::rows};
const Query<std::vector<Operation>, TaskName> list_writes{read_writes, Subject::writes};

}  // namespace picket::ledger
