"""A claim's life, and what its token may do at the proxy."""

import pytest
from harness import eventually
from harness.board import LONG, Board, make_unknown, ok


def test_claiming_an_unknown_name_makes_a_task_in_no_pool(board):
    claim = ok(board.post("/v1/claims", task="t", owner="ann"), 201)
    assert claim == {
        "task": "t",
        "owner": "ann",
        "token": 1,
        "expires_in_ms": 30_000,
        "claim_count": 1,
        "error": None,
        "payload": None,
        "in_doubt": [],
        "unresolved": [],
        "checkpoint": None,
        "steps_round": 0,
        "operations": [],
    }
    assert board.task("t")["pool"] is None


def test_adding_a_task_again_changes_nothing(board):
    first = board.add("t", payload={"depth": 2})
    assert (first["pool"], first["state"]) == ("default", "open")
    assert ok(board.post("/v1/tasks", task="t", pool="other", payload=1, max_claims=1)) == first


def test_a_payload_keeps_numbers_that_a_double_cannot_hold(node, board):
    ok(node.api.post("/v1/tasks", '{"task": "t", "payload": [12345678901234567890123]}'), 201)
    assert board.claim("t")["payload"] == [12345678901234567890123]


def test_tokens_rise_across_tasks(board):
    tokens = [board.claim(name)["token"] for name in "abc"]
    assert tokens == sorted(set(tokens))


def test_a_held_task_names_its_owner_and_hides_its_token(board):
    board.claim("t")
    refusal = board.try_claim("t", owner="bob")
    assert (refusal.status, refusal.error, refusal.json["owner"]) == (409, "task_held", "ann")
    assert 0 < refusal.json["expires_in_ms"] <= LONG
    assert "token" not in refusal.json


def test_a_renewal_keeps_the_token_and_remembers_its_ttl(board):
    claim = board.claim("t")
    del claim["checkpoint"], claim["steps_round"], claim["operations"]  # which only a grant has
    assert ok(board.use(claim, "renew", ttl_ms=2 * LONG)) == claim | {"expires_in_ms": 2 * LONG}
    assert ok(board.use(claim, "renew"))["expires_in_ms"] == 2 * LONG


def test_a_release_opens_the_task_and_keeps_the_error(board):
    task = ok(board.use(board.claim("t"), "release", error="timed out"))
    assert (task["state"], task["owner"], task["error"]) == ("open", None, "timed out")
    assert board.claim("t", owner="bob")["claim_count"] == 2


def test_a_completed_task_gives_claimants_its_result(board):
    ok(board.use(board.claim("t"), "complete", result={"pages": 3}))
    refusal = board.try_claim("t")
    assert refusal.error == "task_finished"
    assert (refusal.json["state"], refusal.json["result"]) == ("completed", {"pages": 3})


def test_repeating_a_completion_gives_the_first_result(board):
    claim = board.claim("t")
    first = ok(board.use(claim, "complete", result="first"))
    assert ok(board.use(claim, "complete", result="second")) == first


@pytest.mark.parametrize("ending", ["release", "complete", "expire", "reopen"])
def test_a_write_is_refused_however_its_lease_ended(board, upstream, ending):
    claim = board.claim("t")
    assert board.write(claim).status == 200
    if ending == "expire":
        board.expire(claim)
    elif ending == "reopen":
        ok(board.post("/v1/tasks/reopen", task="t", note="stuck"))
    else:
        ok(board.use(claim, ending))
    assert board.write(claim).error == "lease_ended"
    assert len(upstream.requests) == 1


def test_a_claim_route_makes_no_fence_for_an_invented_token(serve):
    node = serve('[defaults]\ntoken = "claim"')
    assert node.post("/things", fence="t", token=5).error == "no_claim"
    assert Board(node).list("fences") == []


def test_a_grant_waits_for_the_old_holders_write(node, board, upstream):
    old = board.claim("t")
    held = upstream.hold()
    write = node.begin("POST", "/things", b"", fence="t", token=old["token"])
    held.wait()
    assert len(ok(board.use(old, "release"))["unresolved"]) == 1
    assert board.try_claim("t").error == "fence_draining"
    waiter = board.queue("t")
    held.release()
    claim = ok(waiter.response(), 201)
    assert (claim["unresolved"], claim["expires_in_ms"]) == ([], LONG)
    assert write.response().status == 200


def test_a_successor_is_told_of_an_unknown_write_that_has_settled(serve, upstream):
    board = Board(serve('[defaults]\nsettle = "50ms"'))
    old = board.claim("t")
    operation = make_unknown(board.node, upstream, key="k", fence="t", token=old["token"])
    board.expire(old)
    assert board.claim("t", wait_ms=LONG)["unresolved"] == [operation]


def test_max_claims_fails_a_task_until_it_is_reopened(board):
    board.add("t", max_claims=2, payload=7)
    for _ in range(2):
        assert ok(board.use(board.claim("t"), "release"))["state"] == "open"
        board.expire(board.claim("t"))
        refusal = board.try_claim("t")
        assert (refusal.error, refusal.json["state"]) == ("task_finished", "failed")
        assert board.try_claim(pool="default").status == 204
        assert ok(board.post("/v1/tasks/reopen", task="t", note="fixed"))["payload"] == 7
    assert board.task("t")["claim_count"] == 4


def test_reopening_drops_the_result_and_refuses_a_late_repeat(board):
    claim = board.claim("t")
    ok(board.use(claim, "complete", result=1))
    assert ok(board.post("/v1/tasks/reopen", task="t", note="redo"))["result"] is None
    assert board.use(claim, "complete", result=1).error == "lease_ended"
    assert board.post("/v1/tasks/reopen", task="other", note="redo").error == "not_found"


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_claims_and_results_outlive_the_node(node, board, end):
    board.add("open", payload={"n": 1})
    ok(board.use(board.claim("done"), "complete", result=[1]))
    live = board.claim("live", key="k")
    left = board.task("live")["expires_in_ms"]
    getattr(node, end)().start()
    assert 0 < board.task("live")["expires_in_ms"] <= left
    assert board.claim("live", key="k")["token"] == live["token"]
    assert board.write(live).status == 200
    assert board.task("done")["result"] == [1]
    later = board.claim(pool="default")
    assert later["payload"] == {"n": 1} and later["token"] > live["token"]


def test_a_lease_runs_out_while_the_node_is_down(node, board):
    claim = board.claim("t", ttl_ms=1)
    node.kill().start()
    assert board.use(claim, "renew").error == "lease_ended"


def test_events_tell_a_tasks_story(board):
    old = board.claim("t")
    board.expire(old)
    new = board.claim("t", owner="bob")
    board.write(old)
    ok(board.use(new, "complete"))
    ok(board.post("/v1/tasks/reopen", task="t", note="again"))
    story = [(each["kind"], each["actor"]) for each in board.list("events", fence="t")]
    assert story == [
        ("claim", "ann"),
        ("lease_expired", "ann"),
        ("takeover", "bob"),
        ("refusal", None),
        ("complete", "bob"),
        ("reopen", None),
    ]


def test_an_expiry_is_recorded_though_nobody_asks_for_the_task(board):
    board.claim("t", ttl_ms=1)
    assert eventually(lambda: board.column("events", "fence", kind="lease_expired")) == ["t"]
