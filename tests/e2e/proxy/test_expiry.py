"""What the ledger forgets, and what it never does."""

import os
import time

from harness import eventually

MIB = 1 << 20


def test_past_keep_response_the_key_still_blocks(serve, upstream):
    node = serve('defaults.keep_response = "50ms"')
    upstream.answer(201)
    node.post("/orders", key="k")
    eventually(lambda: not node.post("/orders", key="k").is_replay)
    gone = node.post("/orders", key="k")
    assert (gone.error, gone.json["original_status"]) == ("response_gone", 201)
    assert node.post("/orders", "other", key="k").error == "key_reused"
    assert len(upstream.requests) == 1


def test_past_keep_key_only_unknown_operations_and_fences_are_left(serve, upstream):
    node = serve('defaults = { keep_key = "50ms", settle = "0s" }')
    upstream.answer(502)
    node.post("/orders", key="doubtful")
    node.post("/orders", key="done", fence="f", token=2)
    eventually(lambda: node.post("/orders", "other", key="done").status == 200)
    node.restart()  # a node clears out what has expired as it starts
    assert node.post("/orders", key="doubtful").error == "outcome_unknown"
    assert node.put("/file", fence="f", token=1).error == "stale_token"


def test_an_operation_in_flight_does_not_expire(serve, upstream):
    node = serve('defaults = { keep_key = "10ms", wait = "100ms" }')
    held = upstream.hold()
    node.begin("POST", "/orders", key="k")
    held.wait()
    assert [node.post("/orders", key="k").error for _ in range(2)] == ["in_flight"] * 2


def test_an_idle_node_gives_the_space_of_expired_answers_back(serve, upstream):
    node = serve('route = [{ path = "/brief", keep_response = "2s" }]')
    node.post("/lasting", key="lasting")
    upstream.handler = lambda call: call.release(200, os.urandom(4 * MIB))

    def ledger_size():
        return sum(file.stat().st_size for file in node.folder.glob("picket.db*"))

    for number in range(8):
        node.post("/brief", key=number)
    time.sleep(2)  # until the last has expired, a small ledger would prove nothing
    # What may stay is the write-ahead log's 8 MiB, and a few spare pages.
    eventually(lambda: ledger_size() < 16 * MIB, "the ledger to shrink")
    assert node.post("/brief", key=7).error == "response_gone"
    assert node.post("/lasting", key="lasting").is_replay
