#include "proxy/ledger/sqlite/statements.hpp"

#include <fmt/format.h>

namespace picket::ledger::sqlite {
namespace {

struct Writing {
  Write kind;
  std::string_view text;
};

/// With OR FAIL, SQLite keeps no means to undo the one statement.
constexpr auto writings = std::to_array<Writing>({
    {Write::new_operation,
     "INSERT OR FAIL INTO operations (id, state, due_at, probe_at, record, key_hash, key, fence)"
     " VALUES ($1, $2, $3, $4, $5, $6, $7, $8)"},
    {Write::changed_operation,
     "UPDATE OR FAIL operations SET state = $2, due_at = $3, probe_at = $4, record = $5"
     " WHERE id = $1"},
    {Write::response, "INSERT OR REPLACE INTO responses VALUES ($1, $2, $3)"},
    {Write::new_hold, "INSERT INTO holds VALUES ($1, $2, $3, $4)"},
    {Write::erased_hold,
     "DELETE FROM holds WHERE fence = $1 AND held_until = $2 AND operation = $3 AND token = $4"},
    {Write::erased_operation, "DELETE FROM operations WHERE id = $1"},
    {Write::erased_response, "DELETE FROM responses WHERE operation = $1"},
    {Write::further_fence, "INSERT OR IGNORE INTO further_fences VALUES ($1, $2)"},
    {Write::erased_further_fences, "DELETE FROM further_fences WHERE operation = $1"},
    {Write::doubt, "INSERT INTO doubts VALUES ($1, $2) ON CONFLICT DO NOTHING"},
    {Write::erased_doubt, "DELETE FROM doubts WHERE fence = $1 AND operation = $2"},
    {Write::label, "INSERT OR FAIL INTO labels VALUES ($1, $2, $3, $4)"},
    {Write::erased_label,
     "DELETE FROM labels WHERE subject = $1 AND name = $2 AND rank = $3 AND operation = $4"},
    {Write::postponed_operation,
     "UPDATE operations SET due_at = CASE WHEN due_at < $2 THEN $2 ELSE due_at END,"
     " probe_at = CASE WHEN probe_at < $2 THEN $2 ELSE probe_at END WHERE id = $1"},
    {Write::postponed_task,
     "UPDATE fences SET due_at = CASE WHEN due_at < $2 THEN $2 ELSE due_at END WHERE name = $1"},
    {Write::fence,
     "INSERT OR REPLACE INTO fences (name, record, pool, state, sequence, due_at, rank, ready_at)"
     " VALUES ($1, $2, $3, $4, $5, $6, $7, $8)"},
    {Write::erased_fence, "DELETE FROM fences WHERE name = $1"},
    {Write::event, "INSERT INTO events VALUES ($1, $2, $3, $4)"},
    {Write::old_events,
     "DELETE FROM events WHERE kind = $1 AND id <="
     " (SELECT id FROM events WHERE kind = $1 ORDER BY id DESC LIMIT 1 OFFSET $2)"},
    {Write::finding,
     "INSERT INTO findings VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET record = $2"},
    {Write::old_findings,
     "DELETE FROM findings WHERE id <="
     " (SELECT id FROM findings ORDER BY id DESC LIMIT 1 OFFSET $1)"},
    {Write::payload, "INSERT INTO task_texts (task, payload) VALUES ($1, $2)"},
    {Write::result,
     "INSERT INTO task_texts (task, result) VALUES ($1, $2)"
     " ON CONFLICT (task) DO UPDATE SET result = $2"},
    {Write::checkpoint,
     "INSERT INTO task_texts (task, checkpoint) VALUES ($1, $2)"
     " ON CONFLICT (task) DO UPDATE SET checkpoint = $2"},
    {Write::erased_result, "UPDATE task_texts SET result = NULL WHERE task = $1"},
    {Write::erased_texts, "DELETE FROM task_texts WHERE task = $1"},
    {Write::counts,
     "INSERT INTO task_counts AS t VALUES ($1, $2, $3, $4, $5, $6, $7, $8)"
     " ON CONFLICT (pool, node) DO UPDATE SET open = t.open + $3, claimed = t.claimed + $4,"
     " completed = t.completed + $5, failed = t.failed + $6, cancelled = t.cancelled + $7,"
     " blocked = t.blocked + $8"},
    {Write::landmark, "INSERT INTO landmarks VALUES ($1, $2) ON CONFLICT DO NOTHING"},
    {Write::old_landmarks,
     "DELETE FROM landmarks WHERE task = $1 AND operation <="
     " (SELECT operation FROM landmarks WHERE task = $1"
     " ORDER BY operation DESC LIMIT 1 OFFSET $2)"},
    {Write::receipt, "INSERT INTO claim_receipts VALUES ($1, $2, $3)"},
    {Write::erased_receipt, "DELETE FROM claim_receipts WHERE key_hash = $1"},
    {Write::touch, "UPDATE ledger SET clock = clock + 1"},
});
static_assert(has_each_write(writings));

/// PostgreSQL's sum of bigints is no bigint.
std::string sums(std::string_view pool, std::string_view rest) {
  std::string text = fmt::format("SELECT {}", pool);
  for (const std::string_view group : spellings(TaskGroup{})) {
    text += fmt::format(", CAST(sum({}) AS bigint)", group);
  }
  return fmt::format("{} FROM task_counts {}", text, rest);
}

const std::string sums_of_all = sums("NULL", "");
const std::string sums_of_pool = sums("NULL", "WHERE pool = $1");
const std::string sums_by_pool = sums(
    "pool", "GROUP BY pool ORDER BY sum(open + claimed + failed + blocked) = 0, pool LIMIT $1");

static_assert(bucket_bits == 9, "a statement spells it out");

const Searches standard_searches{
    .due_operations = {"SELECT id FROM operations WHERE due_at <= $1 ORDER BY due_at LIMIT $2",
                       Sees::all},
    .due_probes = {"SELECT id FROM operations WHERE probe_at <= $1 ORDER BY probe_at LIMIT $2",
                   Sees::all},
    .open_operations = {"SELECT id FROM operations WHERE state <> 'completed' AND state = $1",
                        Sees::all},
    .unknown_count =
        {"SELECT count(*) FROM operations WHERE state <> 'completed' AND state = 'unknown'",
         Sees::all},
    .holders = {"SELECT operation FROM holds WHERE fence = $1 AND held_until > $2"
                " ORDER BY held_until DESC LIMIT $3",
                Sees::all},
    .doubts = "SELECT operation FROM doubts WHERE fence = $1 ORDER BY operation DESC LIMIT $2",
    .oldest_labelled =
        "SELECT operation FROM labels WHERE subject = $1 AND name = $2 AND rank < $3"
        " AND operation > $4 ORDER BY operation LIMIT $5",
    .newest_labelled =
        "SELECT operation FROM labels WHERE subject = $1 AND name = $2 AND rank = $3"
        " AND operation > $4 ORDER BY operation DESC LIMIT $5",
    .due_tasks = "SELECT name FROM fences WHERE due_at <= $1 ORDER BY due_at LIMIT $2",
    .next_task_due = "SELECT due_at FROM fences WHERE due_at > $1 ORDER BY due_at LIMIT 1",
    .claimed_tasks = "SELECT name FROM fences WHERE state = 'claimed'",
    .landmarks = "SELECT operation FROM landmarks WHERE task = $1 ORDER BY operation DESC LIMIT $2",
    .in_bucket = {"SELECT id FROM operations WHERE id >> 9 = $1 AND fence = $2", Sees::all},
    .all_counts = sums_of_all.c_str(),
    .pool_counts = sums_of_pool.c_str(),
    .pools = sums_by_pool.c_str(),
    .first_ready_at =
        "SELECT ready_at FROM fences WHERE pool = $1 AND ready_at IS NOT NULL"
        " ORDER BY ready_at LIMIT 1",
    .task_count =
        "SELECT count(*) FROM (SELECT 1 FROM fences WHERE state IN ($1, $1) AND name >= $2"
        " AND name < $3 ORDER BY state, name) AS matching",
    .task_count_of_pool =
        "SELECT count(*) FROM (SELECT 1 FROM fences WHERE state = $1 AND name >= $2 AND name < $3"
        " AND pool IN ($4, $4) ORDER BY pool, name) AS matching",
    .texts =
        "SELECT CASE WHEN length(payload) <= CAST($2 AS bigint) THEN payload END,"
        " CASE WHEN length(result) <= CAST($2 AS bigint) THEN result END,"
        " CASE WHEN length(checkpoint) <= CAST($2 AS bigint) THEN checkpoint END,"
        " length(payload), length(result), length(checkpoint) FROM task_texts WHERE task = $1",
    .line =
        "SELECT rank, sequence, name FROM fences WHERE pool = $1 AND rank IS NOT NULL"
        " AND (rank, sequence) > ($2, $3) ORDER BY rank, sequence LIMIT $4",
    .receipt = "SELECT record, key_hash FROM claim_receipts WHERE key_hash = $1",
    .due_receipts = "SELECT key_hash FROM claim_receipts WHERE due_at <= $1 LIMIT $2",
    // With IN for =, only one index gives the order, whatever PostgreSQL's statistics say.
    .line_by_name =
        "SELECT rank, sequence, name FROM fences WHERE pool IN ($1, $1) AND rank IS NOT NULL"
        " AND name >= $2 AND name < $3 ORDER BY pool, name LIMIT $4",
    .fences =
        "SELECT record, name, state FROM fences WHERE name >= $1 AND name < $2"
        " ORDER BY name LIMIT $3",
    .tasks =
        "SELECT record, name, state FROM fences WHERE state IN ($1, $1) AND name >= $2"
        " AND name < $3 ORDER BY state, name LIMIT $4",
    .tasks_of_pool =
        "SELECT record, name, state FROM fences WHERE state = $1 AND name >= $2 AND name < $3"
        " AND pool IN ($5, $5) ORDER BY pool, name LIMIT $4",
    .behind_further_fence =
        "SELECT operation FROM further_fences WHERE operation {} $1 AND fence = $3"
        " ORDER BY operation {} LIMIT $2",
    .operations =
        {"SELECT record, id, key, fence FROM operations WHERE id {} $1 ORDER BY id {} LIMIT $2",
         Sees::all},
    .operations_in_state =
        {"SELECT record, id, key, fence FROM operations WHERE id {} $1 AND state <> 'completed'"
         " AND state = $3 ORDER BY id {} LIMIT $2",
         Sees::all},
    .pending_operations =
        {"SELECT record, id, key, fence FROM operations WHERE id {} $1 AND state <> 'completed'"
         " AND state = 'pending' ORDER BY id {} LIMIT $2",
         Sees::all},
    .findings = "SELECT record, id FROM findings WHERE id {} $1 ORDER BY id {} LIMIT $2",
    .events = "SELECT record, id FROM events WHERE id {} $1 ORDER BY id {} LIMIT $2",
    .events_of_fence =
        "SELECT record, id FROM events WHERE id {} $1 AND fence = $3 ORDER BY id {} LIMIT $2",
    .events_of_kind =
        "SELECT record, id FROM events WHERE id {} $1 AND kind = $3 ORDER BY id {} LIMIT $2",
};

}  // namespace

std::string_view statement_for(Write kind) { return writings[static_cast<std::size_t>(kind)].text; }

const Searches& StandardReader::searches() const { return standard_searches; }

std::string StandardReader::in_order(std::string_view text, Cursor cursor) const {
  const bool is_back = cursor.is_newest_first;
  return fmt::format(fmt::runtime(text), is_back ? "<" : ">", is_back ? "DESC" : "ASC");
}

}  // namespace picket::ledger::sqlite
