"""Many tasks at once, what a claim learns of earlier ones, and blocked tasks, on both ledgers."""

import pytest
from harness import eventually
from harness.board import LONG, Board, make_unknown, ok

SETTINGS = 'defaults = { settle = "0s" }\nroute = [{ path = "/slow", timeout = "100ms" }]'
NONE = dict.fromkeys(["open", "claimed", "completed", "failed", "cancelled", "blocked"], 0)


@pytest.fixture(params=["sqlite", "postgres"])
def boards(request, serve):
    """Two ways to one ledger: on PostgreSQL, two nodes."""
    if request.param == "sqlite":
        return [Board(serve(SETTINGS))] * 2
    url = request.getfixturevalue("database").url
    return [Board(serve(SETTINGS, ledger=url)) for _ in range(2)]


def counts(board, **query):
    summary = ok(board.get("/v1/tasks/summary", **query))
    assert summary.keys() == NONE.keys()
    return {state: count for state, count in summary.items() if count}


def test_batches_and_bulk_orders_keep_their_order_and_the_counts(boards):
    one, other = boards
    parent = one.claim("parent")
    under = {"parent": "parent", "token": parent["token"]}
    tasks = [{"task": f"a/{999 - n:03}", "priority": -(n % 2), "payload": n} for n in range(1000)]
    assert ok(one.post("/v1/tasks", tasks=tasks[:300], **under)) == {"added": 300, "existing": 0}
    assert ok(other.post("/v1/tasks", tasks=tasks)) == {"added": 700, "existing": 300}
    claims = [board.claim(pool="default") for board in boards]
    assert [each["payload"] for each in claims] == [0, 2]
    ok(other.use(claims[0], "release", fail=True))

    assert ok(one.post("/v1/tasks/cancel", prefix="a/", note="no")) == {"cancelled": 999}
    assert other.write(claims[1]).error == "lease_ended"
    reopened = other.post("/v1/tasks/reopen", prefix="a/1", state="cancelled", note="yes")
    assert ok(reopened) == {"reopened": 100}
    expected = {"open": 100, "failed": 1, "cancelled": 899}
    assert counts(one, pool="default") == counts(other, prefix="a/") == expected
    assert counts(one, prefix="", pool="", task="") == expected | {"claimed": 1}


def test_a_summary_waits_for_tasks_that_are_added_meanwhile(boards):
    one, other = boards
    parent = one.claim("job/z")
    waiting = other.node.api.begin("GET", f"/v1/tasks/summary?prefix=job/&wait_ms={LONG}")
    eventually(lambda: other.waiters() == 1, "the summary to wait")
    one.add("job/a", parent="job/z", token=parent["token"])
    ok(one.use(parent, "complete"))
    ok(one.post("/v1/tasks/cancel", task="job/a", note="no"))
    assert ok(waiting.response()) == NONE | {"completed": 1, "cancelled": 1}


def test_a_claim_gets_a_long_checkpoint_and_its_tasks_writes_from_far_apart(boards):
    one, other = boards
    claim, checkpoint = one.claim("t"), {"seen": "é" * 20_000}
    written = [one.write(claim, key="first")["Picket-Operation"]]
    clients = [one.node.connect() for _ in range(64)]
    for batch in range(9):  # more than one bucket of the index
        for each in [c.begin("POST", "/", b"", key=f"{batch}.{n}") for n, c in enumerate(clients)]:
            assert each.response().status == 200
    written += [board.write(claim)["Picket-Operation"] for board in boards]
    assert "checkpoint" not in ok(one.use(claim, "renew", checkpoint=checkpoint))
    ok(other.use(claim, "release", error="half done"))
    claim = other.claim("t")
    assert (claim["error"], claim["checkpoint"]) == ("half done", checkpoint)
    assert [each["id"] for each in claim["operations"]] == written
    assert claim["operations"][0]["key"] == "first"


def test_an_outage_blocks_a_task_and_a_late_answer_frees_it(boards, upstream):
    one, other = boards
    one.add("t", max_claims=1)
    claim = one.claim(pool="default")
    lost = make_unknown(one.node, upstream, key="k", fence="t", token=claim["token"])
    assert ok(other.use(claim, "release"))["in_doubt"] == [lost]
    claim = other.claim(pool="default")
    assert other.write(claim, key="k").error == "outcome_unknown"
    one.expire(claim)
    claim, held = one.claim(pool="default"), upstream.hold()
    slow = one.write(claim, "/slow", key="slow")["Picket-Operation"]
    assert ok(other.use(claim, "release"))["blocked_by"] == [lost, slow]

    assert counts(other, pool="default", wait_ms=LONG) == {"open": 1, "blocked": 1}
    for state in "open", "blocked":
        assert other.column("tasks", "task", state=state) == ["t"]
    assert b'picket_blocked_tasks{pool="default"} 1' in other.get("/metrics").body
    waiter = other.queue(pool="default")
    held.release()
    claim = ok(waiter.response(), 201)
    assert ok(one.use(claim, "release"))["state"] == "failed"


def test_cancelling_again_after_a_crash_finishes_the_job(node, board):
    for first in range(0, 3000, 1000):
        ok(board.post("/v1/tasks", tasks=[{"task": f"t{first + n}"} for n in range(1000)]))
    interrupted = board.begin("/v1/tasks/cancel", prefix="t", note="no")
    eventually(lambda: "cancelled" in counts(board), "the first slice")
    node.kill().start()
    interrupted.close()
    before = counts(board)
    assert before == counts(board, prefix="t")
    again = ok(board.post("/v1/tasks/cancel", prefix="t", note="no"))
    assert again == {"cancelled": before.get("open", 0)}
    assert counts(board) == {"cancelled": 3000}


def test_a_secret_counts_and_orders_only_tasks_within_its_prefix(serve):
    node = serve(
        """secret = [{ name = "all", value = "all-0123456789abcdef", role = "operator" },
          { name = "a", value = "a-0123456789abcdefgh", role = "operator", prefix = "a/" }]"""
    )
    admin, scoped = Board(node, "all-0123456789abcdef"), Board(node, "a-0123456789abcdefgh")
    tasks = [{"task": "a/1", "pool": "hidden"}, {"task": "b/1", "pool": "hidden"}]
    assert scoped.post("/v1/tasks", tasks=tasks).error == "forbidden"
    assert ok(admin.post("/v1/tasks", tasks=tasks))["added"] == 2
    assert counts(scoped) == counts(scoped, pool="hidden") == {"open": 1}
    assert b"hidden" not in scoped.get("/metrics").body
    assert scoped.post("/v1/tasks/cancel", task="b/1", note="no").error == "forbidden"
    assert ok(scoped.post("/v1/tasks/cancel", pool="hidden", note="no")) == {"cancelled": 1}
    assert counts(admin) == {"open": 1, "cancelled": 1}


def test_bad_fields_are_named_and_change_nothing(board):
    claim = board.claim("held")
    for path, fields, named in (
        ("tasks", {"task": "t", "priority": 2**31}, '"priority" must be a whole number from -2'),
        ("tasks", {"task": "t", "delay_ms": -1}, '"delay_ms" must be'),
        ("tasks", {"task": "t", "parent": "held"}, '"token" is missing'),
        ("tasks", {"tasks": [{"task": "t"}, {"task": "u", "prio": 1}]}, '"tasks[1].prio"'),
        ("tasks", {"tasks": ["t"]}, "an array of at most 1000 objects"),
        ("tasks", {"tasks": [{"task": "t"}], "pool": "p"}, 'no field "pool"'),
        ("tasks/cancel", {"task": "", "prefix": "", "note": "x"}, "which tasks are meant"),
        ("tasks/reopen", {"task": "held", "state": "failed", "note": "x"}, "cannot go with"),
        ("claims/release", {"task": "held", "token": claim["token"], "fail": "no"}, "true or"),
    ):
        answer = board.post(f"/v1/{path}", **fields)
        assert answer.error == "bad_request" and named in answer.json["detail"], answer.body
    assert counts(board) == {"claimed": 1}
