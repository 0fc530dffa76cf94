"""A kill at each step of a write or a claim, judged by what the upstream and the client saw."""

import pytest
from harness import eventually
from harness.board import Board, at_once, ok

ORDER = "x" * 2000  # longer than its head, so that half of the request names the key


def test_a_kill_at_any_step_of_a_write_sends_no_key_twice(serve, upstream, crashes):
    node = serve('defaults.wait = "0s"')
    earlier = node.post("/orders", key="earlier", fence="f", token=3)

    def order():
        # The upstream logs the request on its head alone, as it may act on a part.
        upstream.then(lambda call: (call.wire.read_body(), call.release(201)), reads_body=False)
        return node.post("/orders", ORDER, key="k", fence="f", token=5)

    def act(told):
        upstream.requests.clear()
        told["answer"] = order()

    stories = set()
    for told in crashes(node, act):
        eventually(lambda: all(wire.socket.fileno() == -1 for wire in upstream.wires))
        sent = [request.body == ORDER.encode() for request in upstream.requests]
        assert node.post("/orders", key="earlier", fence="f", token=3).body == earlier.body
        if sent:
            assert node.put("/file", fence="f", token=4).error == "stale_token"

        retry = order()
        fate = retry.error or ("replayed" if retry.is_replay else "forwarded")
        assert len(upstream.requests) <= 1
        if "answer" in told:
            assert (retry.status, retry.body) == (201, told["answer"].body)
        successor = node.put("/file", fence="f", token=6)
        assert successor.error == ("fence_draining" if retry.error else None)
        stories.add(("whole" if any(sent) else "part" if sent else "nothing", fate, bool(told)))

    assert stories == {
        ("nothing", "forwarded", False),  # before the intent's commit
        ("nothing", "outcome_unknown", False),  # after it
        ("part", "outcome_unknown", False),  # in mid-send
        ("whole", "outcome_unknown", False),  # before the result's commit
        ("whole", "replayed", False),  # after it
        ("whole", "replayed", True),
    }


@pytest.mark.full
def test_a_kill_at_any_step_of_a_claim_keeps_what_the_worker_was_told(node, board, crashes):
    earlier = board.claim("earlier")

    def act(told):
        told["claim"] = board.claim("job")
        told["end"] = ok(board.use(told["claim"], "complete", result="done"))

    stories = set()
    for told in crashes(node, act):
        assert board.claim("later")["token"] > told.get("claim", earlier)["token"]
        rival = board.try_claim("job", owner="bob")
        if rival.error == "task_finished":
            assert rival.json["result"] == "done"
        elif "claim" in told:
            assert board.write(told["claim"]).status == 200
        stories.add((len(told), rival.error))

    assert stories == {
        (0, None),
        (0, "task_held"),
        (1, "task_held"),
        (1, "task_finished"),
        (2, "task_finished"),
    }


@pytest.mark.parametrize("stride", [23, pytest.param(5, marks=pytest.mark.full)])
def test_a_kill_beside_readers_loses_nothing_that_they_were_shown(node, upstream, crashes, stride):
    def write():
        for key in "a", "b":
            node.post("/orders", key=key, fence="f", token=1)

    def read(told):
        for _ in range(4):
            for operation in Board(node).list("operations"):
                told[operation["key"]] = operation["state"]

    def act(told):
        upstream.requests.clear()
        at_once(write, lambda: read(told))

    shown = set()
    for told in crashes(node, act, stride=stride):
        kept = {each["key"]: each["state"] for each in Board(node).list("operations")}
        for key, state in told.items():
            assert kept[key] == "completed" or (state, kept[key]) == ("in_flight", "unknown")
        assert len(upstream.requests) <= len(kept)
        shown.update(told)
    assert shown
