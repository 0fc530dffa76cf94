"""A node plans each statement once, so a plan from a small ledger must suit a large one.

The work is counted in index entries and rows that the server has read, not in time.
"""

import pytest
from harness import eventually
from harness.board import Board, make_unknown, ok

FILLER = 20_000


def fill(database, first, last):
    """Rows that no request of these tests is about. Their ids are below any that a node uses."""
    numbers = f"FROM generate_series({first}::bigint, {last}) AS n"
    database.sql(
        f"""
        SET search_path = picket;
        INSERT INTO operations (id, state, key_hash, key, fence, record)
          SELECT n, 'completed', sha256(int8send(n)), ('x' || n)::bytea, 'x', '' {numbers};
        INSERT INTO further_fences SELECT n, 'y' {numbers};
        INSERT INTO responses SELECT n, '', '' {numbers};
        INSERT INTO fences (name, pool, state, sequence, record)
          SELECT ('x' || n)::bytea, 'x', 'completed', n, '' {numbers};
        INSERT INTO fences (name, pool, state, sequence, rank, ready_at, record)
          SELECT ('y' || n)::bytea, 'y', 'open', n, 0, n, '' {numbers};
        INSERT INTO landmarks SELECT 'x', n {numbers};
        INSERT INTO holds SELECT 'x', n, n, 1 {numbers};
        INSERT INTO doubts SELECT 'x', n {numbers};
        INSERT INTO events SELECT n, 'raise', 'x', '' {numbers};
        """
    )


def work(node, upstream, name):
    board = Board(node)
    board.add(name, pool=name, payload=1)
    claim = board.claim(pool=name, key=name)
    assert board.write(claim, key=name).status == 200
    assert board.write(claim, key=name).is_replay
    lost = make_unknown(node, upstream, fence=name, token=claim["token"])
    ok(board.post(f"/v1/operations/{lost}/resolve", outcome="applied", note="seen"))
    ok(board.post("/v1/operations/resolve", route="defaults", outcome="applied", note="seen"))
    ok(board.post("/v1/operations/forget", prefix=name, note="asked to"))
    ok(board.use(claim, "release"))
    claim = board.claim(pool=name)
    assert len(claim["operations"]) == 2
    for query in {"pool": name}, {"prefix": name}, {"pool": name, "prefix": name}:
        assert ok(board.get("/v1/tasks/summary", **query, wait_ms=1))["claimed"] == 1
    assert ok(board.post("/v1/tasks/cancel", prefix=name, note="no"))["cancelled"] == 1
    ok(board.post("/v1/tasks/reopen", pool=name, state="cancelled", note="yes"))
    ok(board.use(board.claim(name), "complete", result=2))
    assert board.get("/metrics").status == 200
    for what, query in (
        ("operations", {"key": name}),
        ("operations", {"fence": name}),
        ("operations", {"state": "unknown"}),
        ("tasks", {"pool": name}),
        ("tasks", {"state": "claimed"}),
        ("fences", {"prefix": name}),
        ("events", {"fence": name}),
        ("events", {"kind": "claim"}),
    ):
        board.list(what, **query)


def heavy_reads(database):
    """The indexes and tables from which half of the filler, or more, has been read."""
    others = "SELECT 1 FROM pg_stat_activity WHERE application_name = 'picket' AND datname = "
    eventually(lambda: not database.sql(others + "current_database()"), "the counts to be in")
    return database.sql(
        f"SELECT indexrelname FROM pg_stat_user_indexes WHERE idx_tup_read > {FILLER // 2} UNION "
        f"SELECT relname FROM pg_stat_user_tables WHERE seq_tup_read > {FILLER // 2}"
    ).split()


@pytest.fixture
def ledger(join, database):
    """`database` with an empty ledger, whose statistics change only when a test says so."""
    join().stop()
    for sequence in "operation_ids", "event_ids", "task_ids":
        database.sql(f"SELECT setval('picket.{sequence}', {FILLER})")
    for table in "operations further_fences responses fences holds doubts landmarks events".split():
        database.sql(f"ALTER TABLE picket.{table} SET (autovacuum_enabled = off)")
    return database


@pytest.mark.parametrize("is_analysed", [False, True], ids=["new", "analysed"])
def test_plans_made_for_an_empty_ledger_read_little_of_a_full_one(
    ledger, join, upstream, is_analysed
):
    node = join()
    if is_analysed:
        assert node.post("/things", key="only").status == 200
        ledger.sql("VACUUM ANALYZE")
    work(node, upstream, "early")
    fill(ledger, 1, FILLER)
    work(node, upstream, "late")
    node.stop()
    assert heavy_reads(ledger) == []


@pytest.mark.parametrize("analysed_at", [60, FILLER])
def test_statistics_that_know_only_the_filler_mislead_no_plan(ledger, join, upstream, analysed_at):
    fill(ledger, 1, analysed_at)
    ledger.sql("VACUUM ANALYZE")
    fill(ledger, analysed_at + 1, FILLER)
    node = join()
    work(node, upstream, "task")
    node.stop()
    assert heavy_reads(ledger) == []
