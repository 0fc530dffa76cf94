"""What the ledger keeps is bounded, whatever clients do."""

import time

from harness import eventually
from harness.board import Board, at_once, ok


def test_max_events_keeps_the_newest_of_each_kind(serve):
    board = Board(serve("max_events = 5"))
    ok(board.use(board.claim("first"), "complete"))
    for n in range(20):
        board.claim(f"t{n}")
    newest = [f"t{n}" for n in range(15, 20)]
    eventually(lambda: board.column("events", "fence", kind="claim") == newest)
    assert board.column("events", "fence", kind="complete") == ["first"]


def test_keep_finished_drops_texts_but_not_the_task_or_its_token(serve):
    board = Board(serve('keep_finished = "50ms"'))
    board.add("open", payload=1)
    board.add("done", payload=2)
    claim = board.claim("done")
    assert ok(board.use(claim, "complete", result=3))["result"] == 3
    eventually(lambda: board.task("done")["result"] is None)
    assert board.column("tasks", "payload") == [None, 1]
    assert board.try_claim("done").error == "task_finished"
    assert board.write(claim).error == "lease_ended"


def test_a_long_error_is_shortened_between_characters(board):
    error = ok(board.use(board.claim("t"), "release", error="€" * 50_000))["error"]
    assert set(error.rstrip(".…")) == {"€"}
    assert 4000 < len(error.encode()) < 4200


def test_a_flood_of_refusals_is_rationed_and_counted_while_good_writes_pass(node, board):
    old = board.claim("t")
    board.expire(old)
    new = board.claim("t")

    def flood():
        client = node.connect()
        for _ in range(1000):
            assert client.request("POST", "/x", b"", fence="t", token=old["token"]).status == 412

    def work():
        assert {board.write(new, key=f"k{n}").status for n in range(30)} == {200}

    started = time.monotonic()
    at_once(flood, flood, flood, work)
    refusals = 3000

    def accounted():
        """What was left out is reported by the next event that is kept."""
        nonlocal refusals
        refusals += board.write(old).status == 412
        events = board.list("events", kind="refusal", limit=1000)
        return sum(1 + event["omitted"] for event in events) == refusals and events

    assert len(eventually(accounted)) <= 50 * (time.monotonic() - started + 2)
    assert len(board.list("operations")) == 30


def test_refused_calls_make_no_fences(board):
    for n in range(20):
        assert board.use({"task": f"t{n}", "token": 1}, "renew").error == "no_claim"
        assert board.try_claim(pool=f"p{n}").status == 204
    assert board.list("fences") == []


def test_a_page_of_large_tasks_ends_at_about_4_mib_and_the_next_goes_on(board):
    for n in range(7):
        board.add(f"t{n}", payload=str(n) * 1_000_000)
    first = board.get("/v1/tasks")
    assert 4_000_000 < len(first.body) < 5_300_000
    tasks = first.json["items"] + ok(board.get("/v1/tasks", after=first.json["next"]))["items"]
    assert [task["payload"] for task in tasks] == [str(n) * 1_000_000 for n in range(7)]
