#include "proxy/ledger/postgres/statements.hpp"

#include <algorithm>

namespace picket::ledger::postgres {
namespace {

constexpr auto writings = std::to_array<Writing>({
    {Write::new_operation,
     "INSERT INTO operations (id, state, due_at, probe_at, record, key, fence, key_hash)"
     " SELECT i, s, d, p, r, k, f, h FROM {} AS added (i, s, d, p, r, brief, k, f, h)",
     "ibiibibbb"},
    {Write::changed_operation,
     "UPDATE operations SET (state, due_at, probe_at, record) = (s, d, p, r)"
     " FROM {} AS changed (i, s, d, p, r) WHERE id = i AND id = ANY ($1)",
     "ibiib"},
    {Write::response,
     "INSERT INTO responses SELECT * FROM {} ON CONFLICT (operation)"
     " DO UPDATE SET head = excluded.head, body = excluded.body",
     "ibb"},
    {Write::new_hold, "INSERT INTO holds SELECT * FROM {}", "biii"},
    // The LIMIT keeps the planner to one look into the index for each row.
    {Write::erased_hold,
     "DELETE FROM holds WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM holds"
     " WHERE (fence, held_until, operation, token) = (f, h, o, t) LIMIT 1)"
     " FROM {} AS erased (f, h, o, t)))",
     "biii"},
    {Write::erased_operation, "DELETE FROM operations WHERE id = ANY (ARRAY(SELECT {}))", "i"},
    {Write::erased_response, "DELETE FROM responses WHERE operation = ANY (ARRAY(SELECT {}))", "i"},
    {Write::further_fence, "INSERT INTO further_fences SELECT * FROM {} ON CONFLICT DO NOTHING",
     "ib"},
    {Write::erased_further_fences,
     "DELETE FROM further_fences WHERE operation = ANY (ARRAY(SELECT {}))", "i"},
    {Write::label, "INSERT INTO labels SELECT * FROM {}", "iiii"},
    {Write::erased_label,
     "DELETE FROM labels WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM labels"
     " WHERE (subject, name, rank, operation) = (s, n, r, o) LIMIT 1)"
     " FROM {} AS erased (s, n, r, o)))",
     "iiii"},
    {Write::fence,
     "INSERT INTO fences (name, record, pool, state, sequence, due_at, rank, ready_at)"
     " SELECT * FROM {} ON CONFLICT (name)"
     " DO UPDATE SET (record, pool, state, sequence, due_at, rank, ready_at) = (excluded.record,"
     " excluded.pool, excluded.state, excluded.sequence, excluded.due_at, excluded.rank,"
     " excluded.ready_at)",
     "bbbbiiii"},
    {Write::payload, "INSERT INTO task_texts (task, payload) SELECT * FROM {}", "bb"},
    {Write::landmark, "INSERT INTO landmarks SELECT * FROM {} ON CONFLICT DO NOTHING", "bi"},
    {Write::event,
     "INSERT INTO events SELECT nextval('event_ids'), k, f, r FROM {} AS added (i, k, f, r)",
     "ibbb"},
});

}  // namespace

const Writing* writing_of(Write kind) {
  const auto* const found = std::ranges::find(writings, kind, &Writing::kind);
  return found != writings.end() ? found : nullptr;
}

}  // namespace picket::ledger::postgres
