"""Health checks, and a node whose ledger cannot be written."""

import os
import resource

import pytest
from harness import Cut, eventually
from harness.board import LONG, Board, ok


def limit_file_size(node, size):
    """Makes the node's writes fail as on a full disk."""
    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


@pytest.mark.parametrize("path", ["/healthz", "/readyz"])
def test_health_is_pickets_own_and_not_the_upstreams(node, upstream, path):
    assert node.get(path).json == {"n": 1}
    upstream.refuse()
    assert node.api.get(path).status == node.api.request("HEAD", path).status == 200


def test_no_operation_is_forwarded_while_the_ledger_cannot_be_written(node, upstream):
    node.post("/orders", key="before", fence="f", token=2)
    limit_file_size(node, 0)
    for refusal in (node.post("/orders", key="k"), node.put("/file", fence="f", token=3)):
        assert (refusal.status, refusal.error) == (503, "ledger_unavailable")
        assert refusal["X-Should-Retry"] == "true"
    assert len(upstream.requests) == 1
    assert (node.api.get("/healthz").status, node.api.get("/readyz").status) == (200, 503)
    assert node.get("/orders").status == node.post("/orders").status == 200

    limit_file_size(node, resource.RLIM_INFINITY)
    eventually(lambda: node.api.get("/readyz").status == 200, "the ledger to be back")
    assert node.post("/orders", key="k").json == {"n": 4}
    assert node.post("/orders", key="before", fence="f", token=2).is_replay
    assert node.put("/file", fence="f", token=1).error == "stale_token"


def test_a_runner_that_dies_while_the_ledger_fails_leaves_its_call_unheard(serve):
    board = Board(node := serve('[[origin]]\nurl = "stdio:s"\nstep = "a"'))
    call = {"server": "s", "message": {"id": 1, "method": "tools/call"}}
    begun = ok(board.post("/v1/attempts", task="t", token=board.claim("t")["token"], **call))
    renewal = board.begin("/v1/attempts/renew", ticket=begun["ticket"], wait_ms=LONG)
    eventually(lambda: board.waiters() == 1, "its renewal to wait")
    limit_file_size(node, 0)
    renewal.close()
    eventually(lambda: node.api.get("/readyz").status == 503, "the ledger to fail")
    limit_file_size(node, resource.RLIM_INFINITY)
    eventually(lambda: node.api.get("/readyz").status == 200, "the ledger to be back")
    eventually(lambda: board.task("t")["in_doubt"] == [begun["operation"]], "the doubt")
    assert board.column("operations", "state") == ["in_flight"]  # so silence is not the cause


def test_an_answer_is_held_back_until_it_can_be_recorded(node, upstream):
    held = upstream.hold()
    client = node.begin("POST", "/orders", key="k")
    held.wait()
    limit_file_size(node, 0)
    held.release(201, "made")
    eventually(lambda: node.api.get("/readyz").status == 503, "the ledger to fail")
    assert client.is_silent()
    limit_file_size(node, resource.RLIM_INFINITY)
    assert client.response().body == b"made"
    assert node.kill().start().post("/orders", key="k").body == b"made"


def test_requests_that_are_no_operation_leave_the_ledger_alone(node):
    def ledger():
        return {file.name: file.read_bytes() for file in node.folder.glob("picket.db*")}

    node.post("/orders", key="k")
    before = ledger()
    for method in ("GET", "POST", "PUT", "DELETE"):
        assert node.request(method, "/orders", "x").status == 200
    assert before and ledger() == before


def test_an_answer_that_does_not_fit_in_the_ledger_is_given_up_but_its_key_is_not(node, upstream):
    answer = os.urandom(2 << 20)
    limit_file_size(node, len(answer))  # enough for its spool file, and too little for the ledger
    upstream.answer(201, answer)
    with pytest.raises(Cut):
        node.post("/orders", key="k")
    eventually(lambda: node.post("/orders", key="k").error == "response_gone", "the key's record")
    assert node.post("/orders", key="other").json == {"n": 2}
    assert node.api.get("/readyz").status == 200
