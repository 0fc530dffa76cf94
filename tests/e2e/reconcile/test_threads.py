"""The promises hold when several threads serve the proxy."""

import pytest
from harness import eventually
from harness.board import Board, at_once


@pytest.fixture
def node(serve):
    return serve('threads = 4\ndefaults.probe = { get = "{path}", applied_if = "exists" }')


def test_twins_on_all_threads_make_one_attempt(node, upstream):
    for number in range(10):
        answers = at_once(*[lambda: node.post("/orders", "a", key=f"k{number}")] * 12)
        assert [each.json for each in answers] == [{"n": number + 1}] * 12
    assert len(upstream.requests) == 10


def test_tokens_reach_the_upstream_in_rising_order(node, upstream):
    def write(first):
        for token in range(first, 200, 8):
            assert node.post("/orders", fence="f", token=token).error in (None, "stale_token")

    at_once(*(lambda first=first: write(first) for first in range(1, 9)))
    tokens = [int(each["Fencing-Token"]) for each in upstream.requests]
    assert tokens == sorted(tokens) and tokens[-1] == 199


def test_retries_on_all_threads_resolve_an_operation_once(node, shop):
    shop.lose(node, then=(200, "there"))
    answers = at_once(*[lambda: shop.send(node)] * 12)
    assert {each["Picket-Reconciled"] for each in answers} == {"true"}
    assert len(Board(node).list("events", kind="resolution")) == len(shop.writes) == 1


def test_stopping_finishes_the_attempts_of_every_thread(node, upstream):
    held = [upstream.hold() for _ in range(8)]
    clients = [node.begin("POST", f"/orders/{n}", "a", key=f"k{n}") for n in range(8)]
    upstream.wait_for(8)
    node.process.terminate()
    eventually(lambda: "attempts under way: 8" in node.stderr)
    for call in held:
        call.release(201)
    assert [each.response().status for each in clients] == [201] * 8
    node.wait()
    assert Board(node.start()).column("operations", "state") == ["completed"] * 8
