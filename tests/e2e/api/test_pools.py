"""Pools, and claimants that wait."""

from harness import eventually
from harness.board import LONG, Board, make_unknown, ok


def test_a_pool_gives_its_own_tasks_oldest_first(board):
    board.add("elsewhere", pool="other")
    for name in "cab":
        board.add(name, pool="p")
    assert [board.claim(pool="p")["task"] for _ in range(3)] == list("cab")
    empty = board.try_claim(pool="p")
    assert (empty.status, empty.body) == (204, b"")


def test_a_task_that_comes_back_keeps_its_place(board):
    for name in "abc":
        board.add(name)
    first, second = board.claim(pool="default"), board.claim(pool="default")
    ok(board.use(second, "release"))
    board.expire(first)
    assert [board.claim(pool="default")["task"] for _ in range(3)] == list("abc")


def test_a_draining_task_is_skipped_until_its_write_is_resolved(node, board, upstream):
    board.add("a")
    board.add("b")
    claim = board.claim("a")
    operation = make_unknown(node, upstream, fence="a", token=claim["token"])
    ok(board.use(claim, "release"))
    assert board.claim(pool="default")["task"] == "b"
    waiter = board.queue(pool="default")
    ok(board.post(f"/v1/operations/{operation}/resolve", outcome="applied", note="seen"))
    assert ok(waiter.response(), 201)["task"] == "a"


def test_a_tasks_waiters_are_served_in_order_of_arrival(board):
    claim = board.claim("t")
    waiters = [board.queue("t", owner=f"w{n}") for n in range(6)]
    for n, waiter in enumerate(waiters):
        ok(board.use(claim, "release") if n % 2 else board.use(claim, "renew", ttl_ms=1))
        claim = ok(waiter.response(), 201)
        assert claim["owner"] == f"w{n}"


def test_a_pools_waiters_are_served_in_order_of_arrival(board):
    waiters = [board.queue(pool="default") for _ in range(6)]
    for n in range(6):
        board.add(f"t{n}")
    assert [ok(each.response(), 201)["task"] for each in waiters] == [f"t{n}" for n in range(6)]


def test_a_newcomer_does_not_pass_a_waiter(board):
    claim = board.claim("t")
    waiter = board.queue("t", owner="bob")
    ok(board.use(claim, "release"))
    assert board.try_claim("t", owner="cy").json["owner"] == "bob"
    assert waiter.response().status == 201


def test_a_pools_waiter_gets_a_dead_workers_task(board):
    board.add("t")
    claim = board.claim("t")
    waiter = board.queue(pool="default", owner="bob")
    ok(board.use(claim, "renew", ttl_ms=20))
    taken = ok(waiter.response(), 201)
    assert (taken["claim_count"], taken["expires_in_ms"]) == (2, LONG)


def test_a_waiter_that_has_left_gets_nothing(board):
    claim = board.claim("t")
    board.queue("t", owner="gone").close()
    eventually(lambda: board.waiters() == 0)
    assert ok(board.use(claim, "release"))["state"] == "open"
    assert board.claim("t")["claim_count"] == 2


def test_waiters_learn_that_the_task_is_finished(board):
    claim = board.claim("t")
    waiter = board.queue("t")
    ok(board.use(claim, "complete", result=7))
    assert waiter.response().json["result"] == 7


def test_a_wait_that_runs_out_gets_the_plain_refusal(board):
    board.claim("t")
    assert board.try_claim("t", wait_ms=30).error == "task_held"
    assert board.try_claim(pool="p", wait_ms=30).status == 204


def test_a_stopping_node_answers_its_waiters(node, board):
    board.claim("t")
    named, pooled = board.queue("t"), board.queue(pool="p")
    node.stop()
    assert (named.response().error, pooled.response().status) == ("task_held", 204)


def test_max_waiters_turns_away_only_those_who_would_wait(serve):
    board = Board(serve("max_waiters = 1"))
    waiter = board.queue(pool="default")
    assert board.try_claim(pool="default", wait_ms=LONG).error == "overloaded"
    board.add("t")
    assert waiter.response().status == 201
