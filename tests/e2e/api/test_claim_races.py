"""Claimants that collide, and replies that get lost."""

import functools

import pytest
from harness import eventually
from harness.board import LONG, at_once, ok


@pytest.mark.parametrize("owners", [[f"w{n}" for n in range(24)], ["w"] * 24], ids=["many", "one"])
def test_exactly_one_of_simultaneous_claimants_wins(board, owners):
    for task in "abc":
        answers = at_once(*[functools.partial(board.try_claim, task, owner=o) for o in owners])
        (winner,) = [answer.json for answer in answers if answer.status == 201]
        losers = {(each.error, each.json["owner"]) for each in answers if each.status != 201}
        assert losers == {("task_held", winner["owner"])}


def test_simultaneous_claimants_share_out_a_pool(board):
    tasks = [board.add(f"t{n}")["task"] for n in range(10)]
    answers = at_once(*[lambda: board.try_claim(pool="default")] * 24)
    claims = [answer.json for answer in answers if answer.status != 204]
    assert sorted(claim["task"] for claim in claims) == tasks
    assert len({claim["token"] for claim in claims}) == 10


def test_one_of_simultaneous_adders_makes_the_task(board):
    answers = at_once(
        *[functools.partial(board.post, "/v1/tasks", task="t", payload=n) for n in range(16)]
    )
    (winner,) = [n for n, answer in enumerate(answers) if answer.status == 201]
    assert {answer.json["payload"] for answer in answers} == {winner}


@pytest.mark.parametrize("verb", ["renew", "complete"])
def test_a_holder_and_a_takeover_never_both_win(board, verb):
    """The leases run from shorter than a round trip to far longer, so each side wins some."""
    fields = {"ttl_ms": LONG} if verb == "renew" else {}
    winners = set()
    for ttl_ms in [*range(1, 30), LONG, 0]:
        old = board.claim(f"t{ttl_ms}", ttl_ms=ttl_ms or LONG)
        if ttl_ms == 0:
            board.expire(old)
        kept, taken = at_once(
            lambda: board.use(old, verb, **fields),
            lambda: board.try_claim(old["task"], owner="bob", wait_ms=40),
        )
        assert (kept.error, taken.error) in [
            (None, "task_held" if verb == "renew" else "task_finished"),
            ("lease_ended", None),
            ("stale_token", None),
        ]
        winners.add(board.task(old["task"])["owner"])
        assert board.task(old["task"])["owner"] == ("bob" if kept.error else "ann")
    assert winners == {"ann", "bob"}


def test_one_of_a_simultaneous_release_and_complete_stands(board):
    for task in range(10):
        claim = board.claim(f"t{task}")
        released, completed = at_once(
            lambda: board.use(claim, "release"), lambda: board.use(claim, "complete")
        )
        assert {released.error, completed.error} == {None, "lease_ended"}
        assert board.task(claim["task"])["state"] == ("completed" if released.error else "open")


@pytest.mark.parametrize("target", [{"task": "a"}, {"pool": "default"}], ids=["task", "pool"])
def test_a_retry_gets_the_claim_whose_reply_was_lost(board, target):
    board.add("a")
    board.add("b")
    lost = board.begin_claim(key="k", **target)
    eventually(lambda: board.task("a")["state"] == "claimed")
    lost.close(reset=True)
    claim = board.claim(key="k", **target)
    assert (claim["task"], claim["claim_count"]) == ("a", 1)
    assert board.task("b")["state"] == "open"
    assert board.write(claim).status == 200


def test_simultaneous_retries_get_one_claim(board):
    for name in "abc":
        board.add(name)
    claims = at_once(*[lambda: board.claim(pool="default", key="k")] * 12)
    assert {(claim["task"], claim["token"]) for claim in claims} == {("a", 1)}


def test_a_retry_that_waits_beside_its_twin_gets_the_same_claim(board):
    twins = [board.queue(pool="default", key="k") for _ in range(2)]
    board.add("a")
    board.add("b")
    assert [ok(twin.response(), 201)["task"] for twin in twins] == ["a", "a"]


def test_a_key_gets_no_second_claim_once_its_lease_has_ended(board):
    board.expire(board.claim("t", key="k"))
    assert board.try_claim("t", key="k").error == "lease_ended"
    board.claim("t", owner="bob")
    assert board.try_claim("t", key="k").error == "lease_ended"
