"""Raising and resetting outside fences."""

from harness import eventually
from harness.board import LONG, ok


def move(board, verb, token, fence="f"):
    note = {"note": "a mistake"} if verb == "reset" else {}
    return board.post(f"/v1/fences/{verb}", fence=fence, token=token, **note)


def test_a_raise_shuts_out_lower_tokens(node, board):
    assert ok(move(board, "raise", 5)) == {"fence": "f", "kind": "outside", "token": 5}
    assert node.post("/things", fence="f", token=4).error == "stale_token"
    assert move(board, "raise", 4).error == "stale_token"
    assert move(board, "raise", 5).status == 200


def test_a_token_may_be_a_string_of_digits_and_is_never_rounded(board):
    ok(move(board, "raise", str(2**63 - 1)))
    assert board.column("fences", "token") == [2**63 - 1]
    assert move(board, "raise", 2**63 - 2).error == "stale_token"


def test_a_raise_holds_at_once_and_answers_after_the_drain(node, board, upstream):
    held = upstream.hold()
    write = node.begin("POST", "/things", b"", fence="f", token=1)
    held.wait()
    assert move(board, "raise", 2).error == "fence_draining"
    assert node.post("/things", fence="f", token=1).error == "stale_token"
    raising = board.begin("/v1/fences/raise", fence="f", token=2, wait_ms=LONG)
    eventually(board.waiters)
    held.release()
    assert raising.response().status == write.response().status == 200


def test_a_reset_lowers_or_forgets_but_never_raises(node, board):
    ok(move(board, "raise", 1000))
    assert move(board, "reset", 1001).error == "conflict"
    ok(move(board, "reset", 7))
    assert node.post("/things", fence="f", token=7).status == 200
    ok(move(board, "reset", 0))
    assert board.list("fences") == []
    details = board.column("events", "detail", kind="reset")
    assert details == ["from 1000: a mistake", "from 7: a mistake"]


def test_tasks_and_outside_fences_do_not_mix(board):
    ok(move(board, "raise", 5))
    board.add("t")
    refusals = [
        board.try_claim("f"),
        board.post("/v1/tasks", task="f"),
        board.post("/v1/tasks/reopen", task="f", note="x"),
        move(board, "raise", 5, fence="t"),
        move(board, "reset", 0, fence="t"),
    ]
    assert {each.error for each in refusals} == {"conflict"}
    assert board.column("fences", "kind") == ["outside", "task"]
