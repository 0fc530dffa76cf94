"""Nodes that die or stall in the middle of a write. Each of these waits out a real silence."""

import os
import signal

import pytest
from harness import eventually
from harness.board import Board

pytestmark = pytest.mark.full


def pause(node):
    node.signal(signal.SIGSTOP)
    os.waitid(os.P_PID, node.process.pid, os.WSTOPPED | os.WNOWAIT)


def test_a_killed_nodes_attempt_becomes_unknown_once_and_is_never_resent(join, upstream, watch):
    victim, *others = [join('[defaults]\nwait = "10m"\nsettle = "1s"') for _ in range(3)]
    lost, slow = upstream.hold(), upstream.hold()
    pending = [victim.begin("POST", "/things", key="lost", fence="f", token=33)]
    lost.wait()
    pending.append(others[0].begin("POST", "/things", key="slow"))
    slow.wait()
    victim.kill()

    twin = others[0].begin("POST", "/things", key="lost", fence="f", token=33)
    successor = others[1].begin("POST", "/next", fence="f", token=34)
    assert twin.response().error == "outcome_unknown"
    assert successor.response().status == 200
    assert [request.target for request in upstream.requests] == ["/things", "/things", "/next"]
    assert Board(others[1]).column("events", "detail", kind="unknown") == ["its node died"]

    assert watch.operation(others[1], "slow")["state"] == "in_flight"
    slow.release(201)
    assert pending[1].response().status == 201


def test_a_woken_node_records_the_answer_that_came_while_it_slept(pair, upstream, watch):
    sleeper, other = pair
    held = upstream.hold()
    pending = sleeper.begin("POST", "/things", key="k")
    held.wait()
    pause(sleeper)
    watch.until_state(other, "k", "unknown")
    held.release(201, "made")
    assert other.post("/things", key="k").error == "outcome_unknown"

    sleeper.signal(signal.SIGCONT)
    answer = pending.response()
    assert answer.body == other.post("/things", key="k").body == b"made"
    late = Board(other).column("events", "operation", kind="late_answer")
    assert late == [answer["Picket-Operation"]]
    assert len(upstream.requests) == 1


def test_a_woken_node_does_not_send_what_it_admitted_long_ago(
    relayed, relay, join, upstream, watch
):
    other = join()
    trap = relay.hold_commit_reply("old-key")
    pending = relayed.begin("POST", "/things", key="old-key")
    trap.wait()
    pause(relayed)
    trap.release()
    watch.until_state(other, "old-key", "unknown")

    relayed.signal(signal.SIGCONT)
    assert pending.response().error == "upstream_unreachable"
    assert upstream.requests == []
    assert watch.operation(other, "old-key")["state"] == "not_applied"
    assert relayed.post("/things", key="old-key").status == 200


# The key is in a transaction's first write, so the server is idle. The answer is in a later one,
# so it is active, and no timeout of its own applies.
@pytest.mark.parametrize("marker", ["the-key", "the-answer"], ids=["idle", "active"])
def test_a_node_paused_inside_a_transaction_does_not_block_the_others(
    relayed, relay, join, database, upstream, watch, marker
):
    other = join()
    upstream.handler = lambda call: call.release(201, "the-answer")
    trap = relay.hold_message(marker)
    pending = relayed.begin("POST", "/paused", key="the-key")
    trap.wait()
    pause(relayed)
    now = database.sql("SELECT now()").strip()
    sessions = "SELECT pid FROM pg_stat_activity WHERE datname = current_database()"
    older = f"{sessions} AND xact_start < '{now}'"
    eventually(lambda: not database.sql(older).strip(), "its transaction to be ended")
    eventually(lambda: other.post("/other", key="other").status == 201, "the lock to be freed")

    trap.release()
    relayed.signal(signal.SIGCONT)
    assert pending.response().status == {"the-key": 503, "the-answer": 201}[marker]
    watch.until_ready(relayed)
    assert other.post("/paused", key="the-key").status == 201
    assert [request.target for request in upstream.requests].count("/paused") == 1
