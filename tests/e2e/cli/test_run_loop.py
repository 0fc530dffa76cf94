"""picket run: results, --timeout and --loop."""

import signal

import pytest
from harness import eventually
from harness.job import Job, python_command, state_of


def run(node, options, script):
    return node.run("run", *options.split(), "--", *python_command(script))


def write_result(text):
    return f"open(os.environ['PICKET_RESULT_FILE'], 'wb').write({text})"


@pytest.mark.parametrize(
    "text, result",
    [
        (b'\xef\xbb\xbf{\r\n "n": 12345678901234567890123\r\n}', {"n": 12345678901234567890123}),
        (b"\xef\xbb\xbf\r\n", None),
    ],
)
def test_the_result_file_becomes_the_result(node, board, text, result):
    assert run(node, "--task t", write_result(text)).returncode == 0
    assert (board.task("t")["state"], board.task("t")["result"]) == ("completed", result)


@pytest.mark.parametrize(
    "script, cause",
    [
        (write_result(b"3 pages"), "not one JSON value"),
        (write_result("b'\"%s\"' % (b'x' * 1_100_000)"), "body_too_large"),
        ("os.mkfifo(os.environ['PICKET_RESULT_FILE'])", "not a regular file"),
    ],
)
def test_a_result_that_cannot_be_kept_is_a_failure_that_names_its_cause(node, board, script, cause):
    done = run(node, "--task t", script)
    assert (done.returncode, board.task("t")["state"]) == (1, "open")
    assert cause in done.stderr and cause in board.task("t")["error"]


def test_a_bad_result_keeps_a_released_task_from_starting_afresh(node, board):
    assert run(node, "--task t --release", write_result(b"not done")).returncode == 1
    assert board.claim("t")["steps_round"] == 0


def test_a_command_that_times_out_has_failed_however_it_then_exits(node, board):
    script = "trap 'exit 0' TERM; sleep 120 & wait"
    done = node.run("run", "--task", "t", "--timeout", "200ms", "--", "sh", "-c", script)
    task = board.task("t")
    assert (done.returncode, task["state"], task["error"]) == (124, "open", "timed out after 200ms")


def test_a_loop_outlasts_a_failure_and_no_result_passes_to_the_next_task(node, board):
    for name in ("bad", "a", "b"):
        board.add(name, max_claims=1)
    script = f"""
        task = os.environ["PICKET_TASK"]
        if task != "b":
            {write_result("b'%d' % len(task)")}
        sys.exit(task == "bad")
    """
    done = run(node, "--pool default --loop", script)
    assert done.returncode == 0 and done.stderr.count("claiming again in 1s") == 1
    ends = [(board.task(name)["state"], board.task(name)["result"]) for name in ("bad", "a", "b")]
    assert ends == [("failed", None), ("completed", 1), ("completed", None)]


def test_sigterm_ends_a_loop_after_the_present_claim(node, board, tmp_path):
    board.add("a")
    board.add("b")
    script = 'signal.signal(signal.SIGTERM, lambda *_: sys.exit(0)); note("up"); until("go")'
    with Job(tmp_path, node.api.url, "--pool default --loop", script) as job:
        job.noted("up")
        job.signal(signal.SIGTERM)
        assert job.wait() == 0
    assert (board.task("a")["state"], board.task("b")["claim_count"]) == ("completed", 0)
    assert not list(tmp_path.glob("picket-run-*"))


def test_a_loop_waits_for_a_node_that_has_gone_and_keeps_no_file_meanwhile(node, board, tmp_path):
    board.add("a")
    script = 'note("up", os.getpid())'
    with Job(tmp_path, node.api.url, "--pool default --loop --wait 5m", script) as job:
        eventually(lambda: board.task("a")["state"] == "completed" and board.waiters())
        node.kill()
        eventually(lambda: "claiming again in 1s" in job.stderr)
        assert state_of(job.process.pid) and not list(tmp_path.glob("picket-run-*"))


@pytest.mark.parametrize("options", ["--task t --loop", "--task t --timeout 0s"])
def test_options_that_make_no_sense_are_bad_usage(node, options):
    assert run(node, options, "").returncode == 2
