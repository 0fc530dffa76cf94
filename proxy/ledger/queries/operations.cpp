#include "proxy/ledger/queries/operations.hpp"

#include <set>

#include "policy/state/resolution.hpp"
#include "policy/state/retention.hpp"

namespace picket::ledger {
namespace {

/// One page looks at no more rows than about this.
constexpr std::size_t most_looked_at = 4096;
/// And at so many in one step, as a record can be large.
constexpr std::size_t most_at_once = 128;

std::int64_t id_of(const Operation& operation) { return number(operation.id); }
std::int64_t id_of(const Finding& finding) { return number(finding.operation); }
std::int64_t id_of(const Event& event) { return event.id; }

template <class Item>
Stretch<Item> stretch_of(std::vector<Stored<Item>> rows, std::size_t limit) {
  Stretch<Item> stretch{.next =
                            rows.size() == limit ? std::optional(rows.back().id) : std::nullopt};
  for (Stored<Item>& row : rows) {
    if (row.record) {
      stretch.items.push_back(std::move(*row.record));
    }
  }
  return stretch;
}

std::size_t bytes_of(const auto& record) { return encode(record).size(); }

/// Fills a page with the items that belong on it, from stretches of candidates. It shows none
/// beyond the horizon, as one before that might be yet to come.
template <class Item>
Page<Item> fill_page(Cursor cursor, std::size_t limit, std::int64_t horizon, auto scan,
                     auto belongs) {
  Page<Item> page;
  std::size_t looked_at = 0;
  std::size_t bytes = 0;
  do {
    const std::size_t count = std::min(limit + 1 + looked_at, most_at_once);
    Stretch<Item> stretch = scan(cursor, count);
    for (Item& item : stretch.items) {
      const bool is_wanted = id_of(item) <= horizon && belongs(item);
      if (is_wanted && (page.items.size() == limit || bytes >= most_page_bytes)) {
        page.next = std::to_string(cursor.start());
        return page;
      }
      cursor.after = id_of(item);
      if (is_wanted) {
        bytes += bytes_of(page.items.emplace_back(std::move(item)));
      }
    }
    const bool is_at_horizon = !cursor.is_newest_first && stretch.next >= horizon;
    cursor.after = is_at_horizon ? std::nullopt : stretch.next;
    looked_at += stretch.items.size() >= count ? stretch.items.size() : most_looked_at;
  } while (cursor.after && looked_at < most_looked_at);
  if (cursor.after) {
    page.next = std::to_string(*cursor.after);
  }
  return page;
}

/// The operations whose first fence it is, and those that have it further on, as far as both
/// searches have come.
Stretch<OperationId> behind_fence(Reader& reader, const FenceName& fence, Cursor cursor,
                                  std::size_t limit) {
  const auto is_before = [&](std::int64_t a, std::int64_t b) {
    return cursor.is_newest_first ? a > b : a < b;
  };
  Stretch<OperationId> ids =
      reader.scan_operations(NameColumn::fence, NameRange().equal_to(fence.text), cursor, limit);
  const auto further = reader.find(&Searches::behind_further_fence, cursor, limit, fence.text);
  if (further.size() == limit && (!ids.next || is_before(number(further.back()), *ids.next))) {
    ids.next = number(further.back());
  }
  std::set<OperationId> both(further.begin(), further.end());
  both.insert(ids.items.begin(), ids.items.end());
  std::erase_if(both, [&](OperationId id) { return ids.next && is_before(*ids.next, number(id)); });
  return {{both.begin(), both.end()}, ids.next};
}

/// Uses the index that is likely to leave the fewest candidates.
Stretch<Operation> scan_operations(Reader& reader, const OperationFilter& filter, Cursor cursor,
                                   std::size_t limit) {
  const auto load = [&](const Stretch<OperationId>& ids) {
    std::vector<Operation> found = reader.load({.operations = ids.items}, never).operations;
    std::ranges::sort(found, {}, [&](const Operation& operation) {
      return cursor.is_newest_first ? -id_of(operation) : id_of(operation);
    });
    return Stretch<Operation>{std::move(found), ids.next};
  };
  const auto by_name = [&](NameColumn column, const NameRange& range) {
    return load(reader.scan_operations(column, range, cursor, limit));
  };
  const Selection& wanted = filter.selection;
  const bool is_rare = wanted.state && wanted.state != State::completed;
  if (!wanted.key.empty()) {
    return by_name(NameColumn::key, NameRange().equal_to(wanted.key));
  }
  if (filter.is_pending) {
    return stretch_of(reader.find(&Searches::pending_operations, cursor, limit), limit);
  }
  if (!is_rare && !wanted.key_prefix.empty()) {
    return by_name(NameColumn::key, NameRange().starting_with(wanted.key_prefix));
  }
  if (!is_rare && wanted.fence) {
    return load(behind_fence(reader, *wanted.fence, cursor, limit));
  }
  if (!is_rare &&
      !filter.caller.prefix.empty()) {  // it sees one only if the first fence is its own too
    return by_name(NameColumn::fence, NameRange().starting_with(filter.caller.prefix));
  }
  return stretch_of(
      is_rare ? reader.find(&Searches::operations_in_state, cursor, limit, known(wanted.state))
              : reader.find(&Searches::operations, cursor, limit),
      limit);
}

bool matches(const OperationFilter& filter, const Operation& operation, Time now) {
  return !operation.is_observed && may_see(filter.caller, operation) &&
         (filter.belongs ? filter.belongs(operation)
                         : now < expires_at(operation) && filter.selection.has(operation));
}

Checked<Page<Operation>> read_operations(Reader& reader, const Context& context,
                                         const OperationFilter& filter) {
  const std::optional<FenceName>& fence = filter.selection.fence;
  if (auto refusal = fence ? filter.caller.check(*fence) : std::nullopt) {
    return *refusal;
  }
  return fill_page<Operation>(
      filter.cursor, filter.limit, number(context.last.operation),
      [&](Cursor cursor, std::size_t limit) {
        return scan_operations(reader, filter, cursor, limit);
      },
      [&](const Operation& operation) { return matches(filter, operation, context.now); });
}

Checked<std::int64_t> read_unknown(Reader& reader, const Context& /*context*/,
                                   const Done& /*nothing*/) {
  return reader.find(&Searches::unknown_count).at(0);
}

Checked<Page<Finding>> read_findings(Reader& reader, const Context& /*context*/,
                                     const FindingFilter& filter) {
  const auto scan = [&](Cursor cursor, std::size_t limit) {
    return stretch_of(reader.find(&Searches::findings, cursor, limit), limit);
  };
  return fill_page<Finding>(
      filter.cursor, filter.limit, std::numeric_limits<std::int64_t>::max(), scan,
      [&](const Finding& finding) { return filter.caller.may_see(finding.fence); });
}

Checked<Page<Event>> read_events(Reader& reader, const Context& context,
                                 const EventFilter& filter) {
  if (auto refusal = filter.fence ? filter.caller.check(*filter.fence) : std::nullopt) {
    return *refusal;
  }
  const auto scan = [&](Cursor cursor, std::size_t limit) {
    return stretch_of(
        filter.fence  ? reader.find(&Searches::events_of_fence, cursor, limit, filter.fence->text)
        : filter.kind ? reader.find(&Searches::events_of_kind, cursor, limit, *filter.kind)
                      : reader.find(&Searches::events, cursor, limit),
        limit);
  };
  return fill_page<Event>(
      filter.cursor, filter.limit, context.last.event, scan, [&](const Event& event) {
        return filter.caller.may_see(event.fence) &&
               filter.kind.value_or(event.kind) == event.kind && filter.period.has(event.at);
      });
}

}  // namespace

const Query<Page<Operation>, OperationFilter> list_operations{read_operations, Subject::operations};
const Query<std::int64_t, Done> count_unknown{read_unknown, Subject::operations};
const Query<Page<Finding>, FindingFilter> list_findings{read_findings, Subject::lists};
const Query<Page<Event>, EventFilter> list_events{read_events, Subject::events};

}  // namespace picket::ledger
