#include "proxy/ledger/queries/board.hpp"

#include "policy/base/units.hpp"
#include "policy/state/leases.hpp"
#include "policy/state/resolution.hpp"

namespace picket::ledger {
namespace {

constexpr std::size_t most_unresolved = 1000;
constexpr std::size_t most_page_bytes = 4 * mib;
constexpr std::size_t cards_at_once = 16;

Checked<NameRange> range_of(const NameFilter& filter) {
  NameRange names{
      .from = " "};  // which leaves out picket's own, as they start with a control character
  if (filter.name) {
    if (auto refusal = filter.caller.check(*filter.name)) {
      return *refusal;
    }
    names.equal_to(filter.name->text);
  }
  return names.starting_with(filter.prefix)
      .starting_with(filter.caller.prefix)
      .beyond(filter.after);
}

/// The first tasks of each state, which has its own stretch of an index, in the order of names.
std::vector<Stored<Fence>> find_tasks(Reader& reader, const TaskFilter& filter,
                                      const NameRange& range) {
  std::vector<Stored<Fence>> tasks;
  const std::size_t count = filter.names.limit + 1;
  for (std::size_t index = 0; index < spellings(TaskState{}).size(); ++index) {
    const auto state = static_cast<TaskState>(index);
    if (filter.state.value_or(state) != state) {
      continue;
    }
    if (filter.pool) {
      reader.queue(tasks, &Searches::tasks_of_pool, state, range.from, range.below, count,
                   *filter.pool);
    } else {
      reader.queue(tasks, &Searches::tasks, state, range.from, range.below, count);
    }
  }
  reader.finish();
  std::ranges::sort(tasks, {}, &Stored<Fence>::name);
  return tasks;
}

std::vector<TaskCard> cards_of(Reader& reader, const Context& context,
                               std::span<const Stored<Fence>> tasks) {
  std::vector<TaskCard> cards;
  for (const Stored<Fence>& stored : tasks) {
    if (!stored.record) {
      continue;
    }
    const Fence& task = *stored.record;
    const Changes lapsed = lapse(task, context);
    cards.push_back({.fence = lapsed.fences.empty() ? task : lapsed.fences[0], .now = context.now});
  }
  fill_in(reader, cards);
  for (TaskCard& card : cards) {
    const Loaded holders =
        reader.load({.operations = std::exchange(card.unresolved, {})}, card.now);
    card.unresolved.assign(holders.damage.operations.begin(), holders.damage.operations.end());
    for (const Operation& operation : holders.operations) {
      if (is_unresolved(operation, card.now)) {
        card.unresolved.push_back(operation.id);
      }
    }
    std::ranges::sort(card.unresolved);
  }
  return cards;
}

Checked<Page<TaskCard>> read_tasks(Reader& reader, const Context& context,
                                   const TaskFilter& filter) {
  const auto range = range_of(filter.names);
  if (!range) {
    return range.error();
  }
  const std::vector<Stored<Fence>> tasks = find_tasks(reader, filter, *range);
  const std::size_t wanted = std::min(tasks.size(), filter.names.limit);
  Page<TaskCard> page;
  std::size_t seen = 0;
  for (std::size_t bytes = 0; seen < wanted && bytes < most_page_bytes;) {
    const auto some = std::span(tasks).subspan(seen, std::min(cards_at_once, wanted - seen));
    seen += some.size();
    for (TaskCard& card : cards_of(reader, context, some)) {
      bytes += card.payload.size() + card.result.size();
      if (const TaskState state = card.fence.as_task().state;
          filter.state.value_or(state) == state) {
        page.items.push_back(std::move(card));
      }
    }
  }
  if (seen < tasks.size()) {
    page.next = tasks[seen - 1].name;
  }
  return page;
}

Checked<Page<Fence>> read_fences(Reader& reader, const Context& /*context*/,
                                 const NameFilter& filter) {
  const auto range = range_of(filter);
  if (!range) {
    return range.error();
  }
  auto found = reader.find(&Searches::fences, range->from, range->below, filter.limit + 1);
  Page<Fence> page;
  if (found.size() > filter.limit) {
    found.pop_back();
    page.next = found.back().name;
  }
  for (Stored<Fence>& stored : found) {
    if (stored.record) {
      page.items.push_back(std::move(*stored.record));
    }
  }
  return page;
}

Checked<TaskCounts> read_task_counts(Reader& reader, const Context& /*context*/,
                                     const Done& /*nothing*/) {
  constexpr std::size_t most_counted = 10'000;
  TaskCounts counts{};
  for (std::size_t index = 0; index < counts.size(); ++index) {
    counts[index] =
        reader.find(&Searches::task_count, static_cast<TaskState>(index), most_counted).at(0);
  }
  return counts;
}

}  // namespace

const Query<Page<TaskCard>, TaskFilter> list_tasks{read_tasks, Awaits::due_tasks};
const Query<Page<Fence>, NameFilter> list_fences{read_fences};
const Query<TaskCounts, Done> count_tasks{read_task_counts, Awaits::due_tasks};

void fill_in(Reader& reader, std::span<TaskCard> cards) {
  std::vector<std::vector<TaskTexts>> texts(cards.size());
  for (std::size_t index = 0; TaskCard & card : cards) {
    reader.queue(texts[index++], &Searches::texts, card.fence.name.text);
    reader.queue(card.unresolved, &Searches::holders, card.fence.name.text, most_unresolved);
  }
  reader.finish();
  for (std::size_t index = 0; TaskCard & card : cards) {
    for (TaskTexts& found : texts[index++]) {
      card.payload = std::move(found.payload);
      card.result = std::move(found.result);
    }
    std::vector<OperationId>& ids = card.unresolved;
    std::ranges::sort(ids);
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  }
}

// With a prefix, a claimant's tasks may stand far back in the line, or be few among many. So this
// reads ever more of the line and of the prefix in turn, until one of the two tells.
void extend(Reader& reader, const Claimant& claimant, Line& line) {
  const std::size_t before = line.places.size();
  const std::int64_t last = before == 0 ? 0 : line.places.back().sequence;
  const NameRange names = NameRange().starting_with(claimant.caller.prefix);
  const auto is_next = [&](const Place& place) {
    return place.sequence > last && claimant.caller.may_see(place.task.text);
  };
  std::vector<Place> found;
  for (std::size_t count = before == 0 ? 1 : std::max<std::size_t>(before, 64);; count *= 4) {
    found = reader.find(&Searches::line, claimant.pool, last, count);
    if (found.size() < count || std::ranges::any_of(found, is_next)) {
      break;
    }
    found = reader.find(&Searches::line_by_name, claimant.pool, names.from, names.below, count);
    if (found.size() < count) {
      break;
    }
  }
  std::ranges::sort(found, {}, &Place::sequence);
  std::ranges::copy_if(found, std::back_inserter(line.places), is_next);
  if (line.places.size() == before) {
    const std::vector<Time> due = reader.find(&Searches::next_task_due);
    line.next_due = due.empty() ? never : due.front();
  }
}

}  // namespace picket::ledger
