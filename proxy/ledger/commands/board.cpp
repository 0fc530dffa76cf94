#include "proxy/ledger/commands/board.hpp"

#include <algorithm>

#include "policy/base/spelling.hpp"
#include "policy/base/units.hpp"
#include "policy/state/resolution.hpp"
#include "proxy/ledger/codec.hpp"
#include "proxy/ledger/upkeep.hpp"

namespace picket::ledger {
namespace {

constexpr std::int64_t most_unresolved = 1000;
constexpr std::size_t most_page_bytes = 4 * mib;
constexpr std::size_t cards_at_once = 16;

std::vector<TaskCard> cards_of(Transaction& transaction, std::span<const FenceName> tasks) {
  std::vector<TaskCard> cards;
  for (const FenceName& task : tasks) {
    cards.push_back({.fence = *transaction.fence(task).fence, .now = transaction.now()});
  }
  Sql& sql = transaction.sql();
  for (TaskCard& card : cards) {
    const std::string& name = card.fence.name.text;
    sql.queue("SELECT payload, result FROM task_texts WHERE task = $1", {name},
              [&card](const Row& row) {
                card.payload = row.bytes(0);
                card.result = row.bytes(1);
              });
    sql.queue("SELECT operation FROM holds WHERE fence = $1 ORDER BY held_until DESC LIMIT $2",
              {name, most_unresolved},
              [&card](const Row& row) { card.unresolved.push_back(OperationId{row.integer(0)}); });
  }
  sql.finish();
  for (TaskCard& card : cards) {
    std::vector<OperationId>& ids = card.unresolved;
    std::ranges::sort(ids);
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    transaction.prefetch({.operations = ids});
    std::erase_if(ids, [&](OperationId id) {
      return !is_unresolved(*transaction.operation(id), transaction.now());
    });
  }
  return cards;
}

Checked<Texts> range_of(const NameFilter& filter) {
  Texts names{.from =
                  " "};  // which leaves out picket's own, as they start with a control character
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

/// The first `count` names. Each state has its own stretch of an index, so each is asked apart.
std::vector<FenceName> find_tasks(Sql& sql, const TaskFilter& filter, const Texts& range,
                                  std::size_t count) {
  std::vector<FenceName> names;
  const auto keep = [&](const Row& row) { names.push_back({std::string(row.bytes(0))}); };
  const auto limit = static_cast<std::int64_t>(count);
  for (const std::string_view state : spellings(TaskState{})) {
    if (filter.state && state != spell(*filter.state)) {
      continue;
    }
    if (filter.pool) {
      sql.query(
          "SELECT name FROM fences WHERE state = $1 AND name >= $2 AND name < $3 AND pool = $5"
          " ORDER BY name LIMIT $4",
          {state, range.from, range.below, limit, *filter.pool}, keep);
    } else {
      sql.query(
          "SELECT name FROM fences WHERE state = $1 AND name >= $2 AND name < $3"
          " ORDER BY name LIMIT $4",
          {state, range.from, range.below, limit}, keep);
    }
  }
  std::ranges::sort(names);
  names.resize(std::min(names.size(), count));
  return names;
}

}  // namespace

TaskCard card_of(Transaction& transaction, const FenceName& task) {
  return std::move(cards_of(transaction, {&task, 1}).front());
}

Decision<Page<TaskCard>> list_tasks(Transaction& transaction, const TaskFilter& filter) {
  const auto range = range_of(filter.names);
  if (!range) {
    return range.error();
  }
  age_tasks(transaction);
  const std::vector<FenceName> names =
      find_tasks(transaction.sql(), filter, *range, filter.names.limit + 1);
  transaction.prefetch({.fences = names});

  Page<TaskCard> page;
  const std::size_t wanted = std::min(names.size(), filter.names.limit);
  std::size_t seen = 0;
  for (std::size_t bytes = 0; seen < wanted && bytes < most_page_bytes;) {
    const auto some = std::span(names).subspan(seen, std::min(cards_at_once, wanted - seen));
    seen += some.size();
    for (TaskCard& card : cards_of(transaction, some)) {
      bytes += card.payload.size() + card.result.size();
      if (const TaskState state = card.fence.as_task().state;
          filter.state.value_or(state) == state) {
        page.items.push_back(std::move(card));
      }
    }
  }
  if (seen < names.size()) {
    page.next = names[seen - 1].text;
  }
  return page;
}

Decision<Page<Fence>> list_fences(Transaction& transaction, const NameFilter& filter) {
  const auto range = range_of(filter);
  if (!range) {
    return range.error();
  }
  Page<Fence> page;
  transaction.sql().query(
      "SELECT record FROM fences WHERE name >= $1 AND name < $2 ORDER BY name LIMIT $3",
      {range->from, range->below, static_cast<std::int64_t>(filter.limit) + 1},
      [&](const Row& row) { page.items.push_back(decode<Fence>(row.bytes(0))); });
  if (page.items.size() > filter.limit) {
    page.items.pop_back();
    page.next = page.items.back().name.text;
  }
  return page;
}

}  // namespace picket::ledger
