#include "proxy/ledger/commands/operations.hpp"

#include <fmt/core.h>

#include "policy/base/spelling.hpp"
#include "policy/state/retention.hpp"
#include "proxy/ledger/codec.hpp"

namespace picket::ledger {
namespace {

/// One page looks at no more rows than about this.
constexpr std::size_t most_looked_at = 4096;

/// Ids in the cursor's order. `condition` may use $3.
IdScan scan_table(Sql& sql, std::string_view table, std::string_view condition,
                  std::optional<Value> value, Cursor cursor, std::size_t limit) {
  IdScan scan;
  std::vector<Value> values{cursor.start(), static_cast<std::int64_t>(limit)};
  if (value) {
    values.push_back(*value);
  }
  sql.run(fmt::format("SELECT id FROM {} WHERE id {} $1 {} ORDER BY id {} LIMIT $2", table,
                      cursor.beyond(), condition, cursor.order()),
          values, [&](const Row& row) { scan.ids.push_back(row.integer(0)); });
  sql.finish();
  if (scan.ids.size() == limit) {
    scan.next = scan.ids.back();
  }
  return scan;
}

/// Fills a page from stretches of candidates. `load` gives the items of some ids, with null for
/// each that does not belong on the page.
template <class Item, class Scan, class Load>
Page<Item> fill_page(Cursor cursor, std::size_t limit, Scan scan, Load load) {
  Page<Item> page;
  std::size_t looked_at = 0;
  do {
    const IdScan stretch = scan(cursor, limit + 1 + looked_at);
    std::vector<std::optional<Item>> items = load(stretch.ids);
    for (std::size_t index = 0; index < items.size(); ++index) {
      if (items[index] && page.items.size() == limit) {
        page.next = std::to_string(cursor.start());
        return page;
      }
      cursor.after = stretch.ids[index];
      if (items[index]) {
        page.items.push_back(std::move(*items[index]));
      }
    }
    cursor.after = stretch.next;
    looked_at += stretch.ids.size() > limit ? stretch.ids.size() : most_looked_at;
  } while (cursor.after && looked_at < most_looked_at);
  if (cursor.after) {
    page.next = std::to_string(*cursor.after);
  }
  return page;
}

template <class Record, class Belongs>
std::vector<std::optional<Record>> load_records(Sql& sql, std::string_view table,
                                                const std::vector<std::int64_t>& ids,
                                                Belongs belongs) {
  const std::string statement = fmt::format("SELECT record FROM {} WHERE id = $1", table);
  std::vector<std::optional<Record>> records;
  for (const std::int64_t id : ids) {
    sql.queue(statement, {id}, [&](const Row& row) {
      auto record = decode<Record>(row.bytes(0));
      records.push_back(belongs(record) ? std::optional(std::move(record)) : std::nullopt);
    });
  }
  sql.finish();
  return records;
}

/// Uses the index that is likely to leave the fewest candidates.
IdScan scan_operations(Transaction& transaction, const OperationFilter& filter, Cursor cursor,
                       std::size_t limit) {
  const bool is_rare = filter.state && filter.state != State::completed;
  if (filter.key || (!filter.key_prefix.empty() && !is_rare)) {
    const Texts keys =
        filter.key ? Texts().equal_to(*filter.key) : Texts().starting_with(filter.key_prefix);
    return transaction.store().scan_operations({NameRange::Column::key, keys.from, keys.below},
                                               cursor, limit);
  }
  if (!is_rare && (filter.fence || !filter.caller.prefix.empty())) {
    const Texts fences = filter.fence ? Texts().equal_to(filter.fence->text)
                                      : Texts().starting_with(filter.caller.prefix);
    return transaction.store().scan_operations(
        {NameRange::Column::fence, fences.from, fences.below}, cursor, limit);
  }
  if (is_rare) {
    return scan_table(transaction.sql(), "operations", "AND state <> 'completed' AND state = $3",
                      spell(known(filter.state)), cursor, limit);
  }
  return scan_table(transaction.sql(), "operations", "", std::nullopt, cursor, limit);
}

bool matches(const OperationFilter& filter, const Operation& operation, Time now) {
  const std::string_view key = operation.key ? operation.key->text : std::string_view();
  const FenceName* const fence = operation.fence();
  return !operation.is_observed && may_see(filter.caller, operation) &&
         now < expires_at(operation) && (!filter.key || key == *filter.key) &&
         key.starts_with(filter.key_prefix) &&
         (!filter.fence || (fence != nullptr && *fence == *filter.fence)) &&
         (!filter.state || operation.state() == *filter.state);
}

IdScan scan_events(Sql& sql, const EventFilter& filter, Cursor cursor, std::size_t limit) {
  if (filter.fence) {
    return scan_table(sql, "events", "AND fence = $3", filter.fence->text, cursor, limit);
  }
  if (filter.kind) {
    return scan_table(sql, "events", "AND kind = $3", spell(*filter.kind), cursor, limit);
  }
  return scan_table(sql, "events", "", std::nullopt, cursor, limit);
}

}  // namespace

Decision<Page<Operation>> list_operations(Transaction& transaction, const OperationFilter& filter) {
  if (auto refusal = filter.fence ? filter.caller.check(*filter.fence) : std::nullopt) {
    return *refusal;
  }
  const auto scan = [&](Cursor cursor, std::size_t limit) {
    return scan_operations(transaction, filter, cursor, limit);
  };
  const auto load = [&](const std::vector<std::int64_t>& numbers) {
    Wanted wanted;
    for (const std::int64_t number : numbers) {
      wanted.operations.push_back(OperationId{number});
    }
    transaction.prefetch(wanted);
    std::vector<std::optional<Operation>> items;
    for (const OperationId id : wanted.operations) {
      const Operation& operation = *transaction.operation(id);
      items.push_back(matches(filter, operation, transaction.now()) ? std::optional(operation)
                                                                    : std::nullopt);
    }
    return items;
  };
  return fill_page<Operation>(filter.cursor, filter.limit, scan, load);
}

Decision<OperationCard> show_operation(Transaction& transaction, const OperationName& name) {
  const Operation* const operation = transaction.operation(name.id);
  if (auto refusal = check_visible(name.caller, name.id, operation)) {
    return *refusal;
  }
  const bool shows_response =
      name.caller.is_operator() && keeps_response(*operation, transaction.now());
  return OperationCard{*operation, shows_response ? transaction.response(name.id) : nullptr};
}

Decision<OperationCard> resolve(Transaction& transaction, const Verdict& verdict) {
  const Operation* const operation = transaction.operation(verdict.operation);
  if (auto refusal = check_visible(verdict.caller, verdict.operation, operation)) {
    return *refusal;
  }
  const Operation* const latest =
      operation->key ? transaction.latest_with_key(operation->key_hash) : nullptr;
  const Decision<Done> decision =
      transaction.apply(resolve_operation(verdict, *operation, latest, transaction.now()));
  if (const auto* const refusal = std::get_if<Refusal>(&decision)) {
    return *refusal;
  }
  return show_operation(transaction, {verdict.caller, verdict.operation});
}

Decision<std::int64_t> count_unknown(Transaction& transaction, const Done& /*nothing*/) {
  return transaction.sql()
      .integer("SELECT count(*) FROM operations WHERE state <> 'completed' AND state = 'unknown'")
      .value_or(0);
}

Decision<Page<Event>> list_events(Transaction& transaction, const EventFilter& filter) {
  if (auto refusal = filter.fence ? filter.caller.check(*filter.fence) : std::nullopt) {
    return *refusal;
  }
  transaction.write_notices();
  Sql& sql = transaction.sql();
  const auto scan = [&](Cursor cursor, std::size_t limit) {
    return scan_events(sql, filter, cursor, limit);
  };
  const auto load = [&](const std::vector<std::int64_t>& ids) {
    return load_records<Event>(sql, "events", ids, [&](const Event& event) {
      return filter.caller.may_see(event.fence) && filter.kind.value_or(event.kind) == event.kind;
    });
  };
  return fill_page<Event>(filter.cursor, filter.limit, scan, load);
}

Decision<Page<Finding>> list_findings(Transaction& transaction, const FindingFilter& filter) {
  Sql& sql = transaction.sql();
  const auto scan = [&](Cursor cursor, std::size_t limit) {
    return scan_table(sql, "findings", "", std::nullopt, cursor, limit);
  };
  const auto load = [&](const std::vector<std::int64_t>& ids) {
    return load_records<Finding>(sql, "findings", ids, [&](const Finding& finding) {
      return filter.caller.may_see(finding.fence);
    });
  };
  return fill_page<Finding>(filter.cursor, filter.limit, scan, load);
}

}  // namespace picket::ledger
