"""The database goes away, or a node loses its connection at the worst moment."""

import time

import pytest
from harness import eventually
from harness.board import Board, ok


@pytest.mark.parametrize("how", ["stop", "crash"])
def test_only_operations_are_refused_until_the_database_is_back(
    own_database, serve, upstream, watch, how
):
    nodes = [serve(ledger=own_database.url) for _ in range(2)]
    claim = Board(nodes[0]).claim("task")
    first = nodes[0].post("/things", key="before")
    waiter = Board(nodes[1]).queue("task")

    getattr(own_database.server, how)()
    assert waiter.response().error == "ledger_unavailable"
    watch.until_unready(*nodes)
    for node in nodes:
        assert node.api.get("/healthz").status == 200
        assert node.post("/refused", key="k").error == "ledger_unavailable"
        assert Board(node).write(claim, "/refused").error == "ledger_unavailable"
        assert node.get("/things").status == node.post("/things").status == 200
    assert "/refused" not in [request.target for request in upstream.requests]

    own_database.server.start()
    watch.until_ready(*nodes)
    assert nodes[1].post("/things", key="before").body == first.body
    assert Board(nodes[1]).write(claim).status == 200
    assert Board(nodes[1]).claim("next")["token"] > claim["token"]
    for node in nodes:
        assert node.stderr.count("the ledger has failed") == 1
        shown = node.stderr + node.stdout + node.api.get("/metrics").body.decode()
        assert own_database.server.password not in shown


@pytest.mark.parametrize("outage", [0, pytest.param(16, marks=pytest.mark.full)])
def test_an_answer_is_held_until_it_can_be_recorded(own_database, serve, upstream, watch, outage):
    config = '[defaults]\nwait = "10m"\ntimeout = "10m"'
    here, there = [serve(config, ledger=own_database.url) for _ in range(2)]
    held = upstream.hold()
    pending = here.begin("POST", "/things", key="k")
    held.wait()
    own_database.server.stop()
    held.release(201, "made")
    watch.until_unready(here, there)
    time.sleep(outage)  # the long one is more than any node may be silent

    own_database.server.start()
    assert pending.response().body == b"made"
    watch.until_ready(there)
    assert there.post("/things", key="k").body == b"made"
    assert Board(there).list("events", kind="unknown") == []


def test_an_answer_is_still_recorded_after_its_client_was_turned_away(
    own_database, serve, upstream, watch
):
    node = serve('[defaults]\nwait = "100ms"', ledger=own_database.url)
    held = upstream.hold()
    pending = node.begin("POST", "/things", key="k")
    held.wait()
    own_database.server.stop()
    held.release(201, "made")
    refusal = pending.response()
    assert refusal.error == "outcome_unknown" and refusal["X-Should-Retry"] == "true"

    own_database.server.start()
    eventually(lambda: node.post("/things", key="k").body == b"made", "the replay")
    assert len(upstream.requests) == 1


@pytest.mark.parametrize("hold", ["hold_message", "hold_commit_reply"])
def test_an_admission_that_is_not_confirmed_is_not_sent_and_holds_nothing(
    relayed, relay, join, upstream, hold
):
    other = join()
    trap = getattr(relay, hold)("the-key")
    pending = relayed.begin("POST", "/things", key="the-key", fence="f", token=33)
    trap.wait().cut()
    assert pending.response().error == "ledger_unavailable"
    assert upstream.requests == []

    retry = other.post("/things", key="the-key", fence="f", token=34)
    assert retry.status == 200 and len(upstream.requests) == 1


@pytest.mark.parametrize("hold", ["hold_message", "hold_commit_reply"])
def test_an_answer_whose_commit_is_not_confirmed_is_recorded_once(
    relayed, relay, join, upstream, hold
):
    other = join()
    upstream.answer(201, "the-answer")
    trap = getattr(relay, hold)("the-answer")
    pending = relayed.begin("POST", "/things", key="k")
    trap.wait().cut()
    assert pending.response().body == other.post("/things", key="k").body == b"the-answer"
    assert len(upstream.requests) == 1
    assert Board(other).list("events") == []


def test_a_claim_whose_commit_reply_is_lost_is_had_by_a_retry_with_its_key(relayed, relay, join):
    other = Board(join())
    trap = relay.hold_commit_reply("the-owner")
    pending = Board(relayed).begin_claim("task", owner="the-owner", key="k")
    trap.wait().cut()
    assert pending.response().error == "ledger_unavailable"
    assert other.try_claim("task").error == "task_held"
    assert ok(other.try_claim("task", owner="the-owner", key="k"), 201)["claim_count"] == 1
