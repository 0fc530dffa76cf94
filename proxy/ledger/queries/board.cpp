#include "proxy/ledger/queries/board.hpp"

#include "policy/base/sort_unique.hpp"
#include "policy/state/leases.hpp"

namespace picket::ledger {
namespace {

constexpr std::size_t cards_at_once = 32;

/// The cards of those that are not damaged. Their long texts are not read yet.
std::vector<TaskCard> cards_of(Reader& reader, const Context& context,
                               std::span<const Stored<Fence>> tasks) {
  std::vector<TaskCard> cards;
  for (const Stored<Fence>& stored : tasks) {
    if (stored.record) {
      const Changes lapsed = lapse(*stored.record, context);
      cards.push_back({lapsed.fences.empty() ? *stored.record : lapsed.fences[0]});
    }
  }
  std::vector<std::vector<TaskTexts>> texts(cards.size());
  for (std::size_t index = 0; TaskCard & card : cards) {
    const std::string& name = card.fence.name.text;
    reader.queue(texts[index++], &Searches::texts, name, most_near_bytes);
    reader.queue(card.unresolved, &Searches::holders, name, context.now, most_unresolved);
    reader.queue(card.unresolved, &Searches::doubts, name, most_unresolved);
  }
  reader.finish();
  for (std::size_t index = 0; TaskCard & card : cards) {
    for (TaskTexts& found : texts[index++]) {
      card.texts = std::move(found);
    }
    card.now = context.now;
    card.sort_unresolved();
  }
  return cards;
}

TaskTexts whole_texts(Reader& reader, const FenceName& task) {
  std::vector<TaskTexts> found = reader.find(&Searches::texts, task.text, any_length);
  return found.empty() ? TaskTexts{} : std::move(found.front());
}

/// An id counts for more than its bytes, as it is much work to show.
std::size_t weight_of(const TaskCard& card) {
  return card.fence.name.text.size() + card.texts.near_bytes() + card.unresolved.size() * 1024;
}

Checked<Page<TaskCard>> read_tasks(Reader& reader, const Context& context,
                                   const TaskFilter& filter) {
  const auto range = range_of(filter.names);
  if (!range) {
    return range.error();
  }
  const std::vector<Stored<Fence>> tasks = find_tasks(reader, filter, *range);
  const auto wanted = std::span(tasks).first(std::min(tasks.size(), filter.names.limit));
  Page<TaskCard> page;
  std::size_t bytes = 0;
  for (std::size_t seen = 0, count = 4; seen < wanted.size();
       seen += count, count = cards_at_once) {
    for (TaskCard& card :
         cards_of(reader, context, wanted.subspan(seen, std::min(count, wanted.size() - seen)))) {
      if (!takes_group(filter.group, card.fence.as_task().group())) {
        continue;
      }
      if (card.texts.far_bytes() > 0) {
        card.texts = whole_texts(reader, card.fence.name);
      }
      const std::string& name = page.items.emplace_back(std::move(card)).fence.name.text;
      if ((bytes += weight_of(page.items.back())) >= most_page_bytes && name != tasks.back().name) {
        page.next = name;
        return page;
      }
    }
  }
  if (wanted.size() < tasks.size()) {
    page.next = wanted.back().name;
  }
  return page;
}

Checked<TaskTexts> read_far_texts(Reader& reader, const Context& /*context*/,
                                  const TaskCard& card) {
  TaskTexts texts = card.texts;
  TaskTexts whole = whole_texts(reader, card.fence.name);
  const std::vector<Fence> now = reader.load({.fences = {card.fence.name}}, never).fences;
  const bool is_same_result = !now.empty() && now.front().token == card.fence.token &&
                              whole.result.size() == texts.far_result;
  if (texts.far_result > 0 && !is_same_result) {
    return Refusal(Code::overloaded, "the task's result has changed while it was being read");
  }
  if (std::exchange(texts.far_payload, 0) > 0) {
    texts.payload = std::move(whole.payload);
  }
  if (std::exchange(texts.far_result, 0) > 0) {
    texts.result = std::move(whole.result);
  }
  if (std::exchange(texts.far_checkpoint, 0) > 0) {
    texts.checkpoint = std::move(whole.checkpoint);
  }
  return texts;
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

Checked<Page<FenceName>> read_task_names(Reader& reader, const Context& /*context*/,
                                         const TaskFilter& filter) {
  const auto range = range_of(filter.names);
  if (!range) {
    return range.error();
  }
  Page<FenceName> page;
  for (Stored<Fence>& task : find_tasks(reader, filter, *range)) {
    if (page.items.size() == filter.names.limit) {
      page.next = page.items.back().text;
      break;
    }
    page.items.push_back({std::move(task.name)});
  }
  return page;
}

}  // namespace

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

// Each group has its own stretch of an index.
std::vector<Stored<Fence>> find_tasks(Reader& reader, const TaskFilter& filter,
                                      const NameRange& range) {
  std::vector<Stored<Fence>> tasks;
  const std::size_t count = filter.names.limit + 1;
  for (std::size_t index = 0; index < spellings(TaskGroup{}).size(); ++index) {
    const auto group = static_cast<TaskGroup>(index);
    const bool is_finished = !takes_group(TaskGroup::open, group) && group != TaskGroup::claimed;
    if (!takes_group(filter.group, group) || (filter.is_unfinished && is_finished)) {
      continue;
    }
    if (filter.pool) {
      reader.queue(tasks, &Searches::tasks_of_pool, group, range.from, range.below, count,
                   *filter.pool);
    } else {
      reader.queue(tasks, &Searches::tasks, group, range.from, range.below, count);
    }
  }
  reader.finish();
  std::ranges::sort(tasks, {}, &Stored<Fence>::name);
  return tasks;
}

void TaskCard::sort_unresolved() {
  sort_unique(unresolved);
  if (unresolved.size() > most_unresolved) {
    unresolved.erase(unresolved.begin(), unresolved.end() - most_unresolved);
  }
}

const Query<TaskTexts, TaskCard> read_texts{read_far_texts, Subject::rows};
const Query<Page<TaskCard>, TaskFilter> list_tasks{read_tasks, Subject::tasks};
const Query<Page<Fence>, NameFilter> list_fences{read_fences, Subject::lists};
const Query<Page<FenceName>, TaskFilter> name_tasks{read_task_names, Subject::counts};

}  // namespace picket::ledger
