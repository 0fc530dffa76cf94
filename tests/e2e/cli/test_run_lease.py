"""picket run: keeping the lease, and losing it. `upstream` plays a faulty way to the API."""

import json
import signal
import time

import pytest
from harness import eventually
from harness.board import LONG, ok
from harness.job import Job, relay_to, state_of

POLITE = """
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(note("term")))
    note("up", os.getpid())
    until("go")
"""
STUBBORN = """
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    note("child", subprocess.Popen(["sleep", "120"]).pid)
    note("up", os.getpid())
    until("go")
"""


def calls(upstream, verb):
    return [each for each in upstream.requests if each.target.endswith(verb)]


def test_the_lease_is_renewed_past_its_ttl(node, board, tmp_path):
    with Job(tmp_path, node.api.url, "--task t --ttl 4s") as job:
        job.noted("up")
        eventually(lambda: (board.task("t")["held_for_ms"] or 0) > 4500)
        job.tell("go")
        assert job.wait() == 0
    assert board.column("events", "kind") == ["claim", "complete"]


def test_a_lost_lease_stops_the_command_and_its_exit_0_completes_nothing(node, board, tmp_path):
    with Job(tmp_path, node.api.url, "--task t --ttl 9s", POLITE) as job:
        job.noted("up")
        ok(board.post("/v1/tasks/reopen", task="t", note="stuck"))
        assert job.wait() == 75
        assert job.has_noted("term") and "is lost" in job.stderr
    assert board.task("t")["state"] == "open"


def test_a_group_that_ignores_sigterm_is_killed(node, board, tmp_path):
    with Job(tmp_path, node.api.url, "--task t --ttl 4s", STUBBORN) as job:
        command, child = job.noted("up"), job.noted("child")
        ok(board.post("/v1/tasks/reopen", task="t", note="stuck"))
        assert job.wait() == 75
        assert state_of(command) is None
        eventually(lambda: state_of(child) is None)


@pytest.mark.parametrize("fault", [signal.SIGSTOP, signal.SIGKILL], ids=["silent", "dead"])
def test_the_command_is_stopped_when_the_node_cannot_be_reached(node, tmp_path, fault):
    with Job(tmp_path, node.api.url, "--task t --ttl 4s", STUBBORN) as job:
        command = job.noted("up")
        node.kill() if fault == signal.SIGKILL else node.signal(fault)
        assert job.wait() == 75
        assert state_of(command) is None and "cannot be renewed" in job.stderr


def test_an_unrenewed_command_is_told_to_stop_while_its_lease_still_holds(
    node, board, upstream, tmp_path
):
    upstream.then(relay_to(node))
    upstream.handler = lambda call: call.cut()
    script = 'signal.signal(15, lambda *_: note("term", time.monotonic())); note("up"); until("go")'
    with Job(tmp_path, upstream.url, "--task t --ttl 12s", script) as job:
        job.noted("up")
        ends_at = time.monotonic() + board.task("t")["expires_in_ms"] / 1000
        assert float(job.noted("term")) < ends_at
        assert job.wait() == 75


def test_a_node_too_old_to_take_the_completion_gets_no_command_run(node, board, upstream, tmp_path):
    claim = board.claim("t")
    older = json.dumps({name: value for name, value in claim.items() if name != "steps_round"})
    upstream.then(lambda call: call.release(201, older.encode()))
    upstream.handler = relay_to(node)
    with Job(tmp_path, upstream.url, "--task t") as job:
        assert job.wait() == 1
        assert "upgrade it first" in job.stderr and not job.has_noted("up")
    assert board.task("t")["state"] == "open"


def test_a_signal_that_comes_with_the_completion_ends_a_loop(node, board, upstream, tmp_path):
    def answer_and_signal(call):
        job.process.send_signal(signal.SIGSTOP)
        eventually(lambda: state_of(job.process.pid) == "T")
        relay_to(node)(call)

    ok(board.post("/v1/tasks", task="t", pool="p"), 201)
    upstream.then(relay_to(node))
    upstream.then(answer_and_signal)
    upstream.handler = relay_to(node)
    with Job(tmp_path, upstream.url, "--pool p --loop --wait 5m --ttl 10m", "") as job:
        eventually(lambda: board.task("t")["state"] == "completed")
        time.sleep(0.2)  # for the answer to arrive; without it the test only proves less
        job.process.send_signal(signal.SIGTERM)
        job.process.send_signal(signal.SIGCONT)
        assert job.wait() == 0
    assert len(calls(upstream, "claims")) == 1


def test_success_after_the_lease_was_lost_exits_75(node, board, tmp_path):
    with Job(tmp_path, node.api.url, "--task t --ttl 10m") as job:
        job.noted("up")
        ok(board.post("/v1/tasks/reopen", task="t", note="stuck"))
        job.tell("go")
        assert job.wait() == 75 and "lease_ended" in job.stderr


def test_a_paused_picket_stops_its_command_on_waking(node, board, tmp_path):
    with Job(tmp_path, node.api.url, "--task t --ttl 3s") as job:
        command = job.noted("up")
        job.signal(signal.SIGSTOP)
        board.claim("t", owner="bob", wait_ms=LONG)
        job.signal(signal.SIGCONT)
        assert job.wait() == 75 and state_of(command) is None
    assert board.task("t")["owner"] == "bob"


def test_one_lost_reply_to_each_call_does_no_harm(node, board, upstream, tmp_path):
    upstream.handler = relay_to(node, lambda request: len(calls(upstream, request.target)) == 1)
    with Job(tmp_path, upstream.url, "--task t --ttl 9s") as job:
        eventually(lambda: len(calls(upstream, "renew")) >= 2 or job.process.poll())
        job.tell("go")
        assert job.wait() == 0
    assert len(calls(upstream, "claims")) == len(calls(upstream, "complete")) == 2
    assert board.column("events", "kind") == ["claim", "complete"]


def test_a_claim_reply_lost_after_a_wait_is_asked_for_again(node, board, upstream, tmp_path):
    upstream.handler = relay_to(node, lambda request: request.number == 1)
    holder = board.claim("t")
    with Job(tmp_path, upstream.url, "--task t --wait 5m", "") as job:
        eventually(board.waiters)
        ok(board.use(holder, "renew", ttl_ms=1500))
        assert job.wait() == 0
    assert board.task("t")["claim_count"] == 2


def test_a_signal_ends_the_retries_of_a_completion(node, upstream, tmp_path):
    upstream.then(relay_to(node))
    upstream.handler = lambda call: call.cut()
    with Job(tmp_path, upstream.url, "--task t --ttl 10m", "") as job:
        eventually(lambda: calls(upstream, "complete"))
        job.signal(signal.SIGTERM)
        assert job.wait() != 0
