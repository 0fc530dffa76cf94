#include "proxy/ledger/store/columns.hpp"

#include "policy/base/spelling.hpp"
#include "policy/state/leases.hpp"
#include "policy/state/probing.hpp"
#include "policy/state/retention.hpp"

namespace picket::ledger {

std::array<Value, 9> columns(const Operation& operation, const std::string& record) {
  // An observed one is kept out of the indexes that lists use, once recovery has no need of it.
  const bool is_listed = !operation.is_observed;
  const State state = operation.state();
  const FenceName* const fence = operation.fence();
  return {number(operation.id),
          is_listed && state == State::completed && operation.is_pending
              ? std::string_view("pending")
              : spell(is_listed || state == State::in_flight ? state : State::completed),
          unless_never(due_at(operation)),
          unless_never(probe_due_at(operation)),
          Blob{record},
          operation.key ? Value(operation.key_hash.brief()) : Value(),
          operation.key && is_listed ? Value(operation.key->text) : Value(),
          fence != nullptr && is_listed ? Value(fence->text) : Value(),
          operation.key ? Value(Blob{operation.key_hash.view()}) : Value()};
}

std::array<Value, 8> columns(const Fence& fence, const std::string& record, Time now) {
  if (!fence.task) {
    return {fence.name.text, Blob{record}};
  }
  const Task& task = *fence.task;
  const std::optional<Standing> standing = standing_of(fence);
  return {fence.name.text,
          Blob{record},
          unless_empty(task.pool),
          spell(task.group()),
          task.sequence,
          unless_never(due_at(fence)),
          standing ? Value(standing->rank) : Value(),
          standing ? Value(ticks(now)) : Value()};
}

std::array<Value, 8> columns(const std::string& pool, NodeId node, const TaskCounts& counts) {
  std::array<Value, 8> values{pool, static_cast<std::int64_t>(node)};
  std::ranges::copy(counts.groups, values.begin() + 2);
  return values;
}

std::array<Value, 4> columns(const Event& event, const std::string& record) {
  return {event.id, spell(event.kind), unless_empty(event.fence), Blob{record}};
}

std::array<Value, 4> columns(const Hold& hold) {
  return {hold.fence.text, ticks(hold.until), number(hold.operation), number(hold.token)};
}

std::array<Value, 4> columns(const Label& label) {
  return {static_cast<std::int64_t>(label.group), static_cast<std::int64_t>(label.name), label.rank,
          number(label.operation)};
}

Hold read_hold(const Row& row) {
  return {{std::string(row.bytes(0))},
          from_ticks(row.integer(1)),
          OperationId{row.integer(2)},
          Token{row.integer(3)}};
}

Label read_label(const Row& row) {
  return {static_cast<Topic>(row.integer(0)), static_cast<std::uint64_t>(row.integer(1)),
          row.integer(2), OperationId{row.integer(3)}};
}

Header read_header(const Row& row) {
  return {from_ticks(row.integer(0)),
          {Token{row.integer(1)}, OperationId{row.integer(2)}, row.integer(3), row.integer(4),
           NodeId{row.integer(5)}},
          from_ticks(row.integer(6))};
}

std::array<Value, 7> columns(const Header& header) {
  const Counters& last = header.last;
  return {ticks(header.clock),
          number(last.token),
          number(last.operation),
          last.task,
          last.event,
          static_cast<std::int64_t>(last.node),
          ticks(header.paused_until)};
}

}  // namespace picket::ledger
